package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Nullable;
import dev.tenon.internal.Utf8;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntSupplier;

/** A model's file as the engine takes it: a path, all its bytes, or a chunk that is refilled. */
final class ModelSource implements AutoCloseable {
  interface Opener {
    ModelSource open(LoadOptions options);
  }

  private static final int CHUNK_BYTES = 64 << 10;

  final String name;
  final byte @Nullable [] dataFolder;
  byte @Nullable [] path;
  byte @Nullable [] bytes;
  @Nullable IntSupplier refill;
  private @Nullable InputStream ownStream;

  private ModelSource(LoadOptions options, String defaultName) {
    name = options.name.isEmpty() ? defaultName : options.name;
    dataFolder = options.dataFolder == null ? null : Utf8.encodePath(options.dataFolder);
  }

  static ModelSource of(Path file, LoadOptions options) {
    ModelSource source = new ModelSource(options, String.valueOf(file.getFileName()));
    if (file.getFileSystem().equals(FileSystems.getDefault())) {
      source.path = Utf8.encodePath(file);
      return source;
    }
    // The engine can't open a path in a zip file or a jar.
    try {
      source.ownStream = Files.newInputStream(file);
      return source.reading(source.ownStream);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read " + file.toUri() + ": " + e, e);
    }
  }

  static ModelSource of(byte[] onnx, LoadOptions options) {
    ModelSource source = new ModelSource(options, "model");
    source.bytes = requireNonNull(onnx);
    return source;
  }

  static ModelSource of(InputStream onnx, LoadOptions options) {
    return new ModelSource(options, "model").reading(requireNonNull(onnx));
  }

  byte[] utf8Name() {
    return Utf8.encode(name);
  }

  @Override
  public void close() {
    try {
      if (ownStream != null) {
        ownStream.close();
      }
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  private ModelSource reading(InputStream stream) {
    byte[] chunk = new byte[CHUNK_BYTES];
    bytes = chunk;
    refill =
        () -> {
          try {
            return stream.readNBytes(chunk, 0, chunk.length);
          } catch (IOException e) {
            throw unreadable(e);
          }
        };
    return this;
  }

  private UncheckedIOException unreadable(IOException cause) {
    return new UncheckedIOException("cannot read model " + Utf8.quote(name) + ": " + cause, cause);
  }
}
