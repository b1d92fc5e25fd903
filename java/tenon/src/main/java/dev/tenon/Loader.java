package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Diagnostics;
import dev.tenon.internal.Native;
import dev.tenon.internal.Nullable;
import dev.tenon.internal.Packet;
import dev.tenon.internal.Utf8;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;

/** One load of a model into a scope. */
final class Loader {
  private static final int CHUNK_BYTES = 64 << 10;

  private final Scope scope;
  private final LoadOptions options;
  private final byte @Nullable [] dataFolder;

  Loader(Scope scope, LoadOptions options) {
    this.scope = scope;
    this.options = options;
    this.dataFolder = options.dataFolder == null ? null : Utf8.encodePath(options.dataFolder);
  }

  Model load(Path file) {
    String name = nameOr(String.valueOf(file.getFileName()));
    if (file.getFileSystem().equals(FileSystems.getDefault())) {
      return open(
          name,
          () ->
              Native.loadFile(
                  scope.handle,
                  Utf8.encodePath(file),
                  Utf8.encode(name),
                  dataFolder,
                  options.optimize,
                  options.precision.number));
    }
    // The engine can't open a path in a zip file or a jar.
    try (InputStream stream = Files.newInputStream(file)) {
      return fromStream(name, stream);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read " + file.toUri() + ": " + e, e);
    }
  }

  Model load(byte[] onnx) {
    return fromBytes(nameOr("model"), requireNonNull(onnx), null);
  }

  Model load(InputStream onnx) {
    return fromStream(nameOr("model"), requireNonNull(onnx));
  }

  private String nameOr(String fallback) {
    return options.name.isEmpty() ? fallback : options.name;
  }

  private Model fromStream(String name, InputStream stream) {
    byte[] chunk = new byte[CHUNK_BYTES];
    IntSupplier refill =
        () -> {
          try {
            return stream.readNBytes(chunk, 0, chunk.length);
          } catch (IOException e) {
            throw new UncheckedIOException("cannot read model " + Utf8.quote(name) + ": " + e, e);
          }
        };
    return fromBytes(name, chunk, refill);
  }

  private Model fromBytes(String name, byte[] bytes, @Nullable IntSupplier refill) {
    return open(
        name,
        () ->
            Native.loadBytes(
                scope.handle,
                bytes,
                refill,
                Utf8.encode(name),
                dataFolder,
                options.optimize,
                options.precision.number));
  }

  private Model open(String name, LongSupplier nativeLoad) {
    Diagnostics.Span span = scope.diagnostics.startLoad();
    Model model =
        scope.allocate(
            () -> {
              long handle = nativeLoad.getAsLong();
              try {
                return new Model(handle, scope, name, new Packet(Native.modelInfo(handle)));
              } catch (RuntimeException | Error e) {
                Native.close(handle);
                throw e;
              }
            });
    model.finish(span, scope);
    return model;
  }
}
