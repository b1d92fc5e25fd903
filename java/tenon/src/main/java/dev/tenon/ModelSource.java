package dev.tenon;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tenon.internal.Nullable;
import dev.tenon.internal.Utf8;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntSupplier;

/** A model's file as the engine takes it: a path, all its bytes, or a chunk that is refilled. */
final class ModelSource implements AutoCloseable {
  interface Opener {
    ModelSource open(LoadOptions options);
  }

  private static final int CHUNK_BYTES = 64 << 10;

  final String name;
  byte @Nullable [] path;
  byte @Nullable [] bytes;
  @Nullable IntSupplier refill;

  /** Where external data is, as {@link dev.tenon.internal.Native#load} takes it. */
  @Nullable Object data;

  private final Set<InputStream> ownStreams = new HashSet<>();

  private ModelSource(LoadOptions options, String defaultName) {
    name = options.name.isEmpty() ? defaultName : options.name;
    if (options.resolver != null) {
      resolveWith(options.resolver);
    } else if (options.dataFolder != null && isNative(options.dataFolder)) {
      data = Utf8.encodePath(options.dataFolder);
    } else if (options.dataFolder != null) {
      resolveIn(options.dataFolder);
    }
  }

  static ModelSource of(Path file, LoadOptions options) {
    ModelSource source = new ModelSource(options, String.valueOf(file.getFileName()));
    if (isNative(file)) {
      source.path = Utf8.encodePath(file);
      return source;
    }
    if (source.data == null) {
      source.resolveIn(requireNonNullElse(file.toAbsolutePath().getParent(), file));
    }
    try {
      InputStream stream = Files.newInputStream(file);
      source.ownStreams.add(stream);
      return source.reading(stream);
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
    Attachments.closeAll(List.copyOf(ownStreams), "model " + Utf8.quote(name));
  }

  /** The engine can't open a path in a zip file or a jar. */
  private static boolean isNative(Path path) {
    return path.getFileSystem().equals(FileSystems.getDefault());
  }

  private void resolveIn(Path folder) {
    resolveWith(location -> Files.newInputStream(folder.resolve(location)));
  }

  private void resolveWith(DataResolver resolver) {
    Function<byte[], Object[]> open =
        utf8 -> {
          String location = Utf8.decode(utf8);
          try {
            InputStream stream = resolver.open(location);
            if (stream == null) {
              throw new FileNotFoundException(
                  "there is no external data file " + Utf8.quote(location));
            }
            ownStreams.add(stream);
            byte[] chunk = new byte[CHUNK_BYTES];
            return new Object[] {chunk, refillFrom(stream, chunk)};
          } catch (IOException e) {
            throw unreadable(e);
          }
        };
    data = open;
  }

  private ModelSource reading(InputStream stream) {
    bytes = new byte[CHUNK_BYTES];
    refill = refillFrom(stream, bytes);
    return this;
  }

  private IntSupplier refillFrom(InputStream stream, byte[] chunk) {
    boolean[] hasEnded = {false};
    return () -> {
      try {
        int count = hasEnded[0] ? 0 : stream.readNBytes(chunk, 0, chunk.length);
        hasEnded[0] = count < chunk.length;
        // At once, since a model may have a file for each of its tensors.
        if (hasEnded[0] && ownStreams.remove(stream)) {
          stream.close();
        }
        return count;
      } catch (IOException e) {
        throw unreadable(e);
      }
    };
  }

  private UncheckedIOException unreadable(IOException cause) {
    return new UncheckedIOException("cannot read model " + Utf8.quote(name) + ": " + cause, cause);
  }
}
