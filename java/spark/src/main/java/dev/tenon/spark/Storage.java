package dev.tenon.spark;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.ml.util.DefaultParamsReadable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;

/**
 * A saved transformer: Spark's own metadata, the model's files in "model", and the steps' in
 * "files".
 */
final class Storage {
  static final int VERSION = 1;

  private Storage() {}

  private static org.apache.hadoop.fs.Path below(String folder, String kind, String name) {
    return Staged.resolve(new org.apache.hadoop.fs.Path(folder, kind), name);
  }

  static final class Writer extends MLWriter {
    private final OnnxTransformer transformer;
    private final MLWriter parameters;

    Writer(OnnxTransformer transformer, MLWriter parameters) {
      this.transformer = transformer;
      this.parameters = parameters;
    }

    /** Reads the model first, since overwriting may delete it. */
    @Override
    public void save(String path) throws IOException {
      transformer.staged(sparkSession());
      super.save(path);
    }

    @Override
    public void saveImpl(String path) {
      Staged staged = transformer.staged(sparkSession());
      try {
        parameters.session(sparkSession()).save(path);
        copy(staged, staged.bundle().modelFiles(), path, "model");
        copy(staged, staged.bundle().stepFiles(), path, "files");
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private void copy(Staged staged, Map<String, String> files, String path, String kind)
        throws IOException {
      for (Map.Entry<String, String> file : files.entrySet()) {
        org.apache.hadoop.fs.Path target = below(path, kind, file.getKey());
        try (OutputStream stream =
            target.getFileSystem(sc().hadoopConfiguration()).create(target)) {
          Files.copy(staged.folder().resolve(file.getValue()), stream);
        }
      }
    }
  }

  static final class Reader extends MLReader<OnnxTransformer> {
    @Override
    public OnnxTransformer load(String path) {
      OnnxTransformer loaded =
          new DefaultParamsReadable<OnnxTransformer>() {}.read().session(sparkSession()).load(path);
      int version = (Integer) loaded.getOrDefault(loaded.formatVersion());
      if (version > VERSION) {
        throw new UnsupportedOperationException(
            "%s is from a newer Tenon: it has version %d, and this one reads %d"
                .formatted(path, version, VERSION));
      }
      loaded.setModelPath(
          below(path, "model", Staged.nameOf(loaded.getOrDefault(loaded.modelPath()))).toString());
      loaded.set(
          loaded.files(),
          Stream.of(loaded.getOrDefault(loaded.files()))
              .map(file -> below(path, "files", Staged.nameOf(file)).toString())
              .toArray(String[]::new));
      // Now, so that the pipeline can be saved over its own folder.
      loaded.staged(sparkSession());
      return loaded;
    }
  }
}
