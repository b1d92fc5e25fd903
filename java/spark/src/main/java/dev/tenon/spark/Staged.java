package dev.tenon.spark;

import static java.util.Objects.requireNonNull;

import dev.tenon.Environment;
import dev.tenon.LoadOptions;
import dev.tenon.Model;
import dev.tenon.Port;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkFiles;
import scala.jdk.javaapi.CollectionConverters;

/**
 * The driver's copy of a model's files, which later changes to the originals don't touch. Spark
 * removes it when the application ends.
 */
record Staged(
    Source source,
    Path folder,
    Bundle bundle,
    List<Port> inputs,
    List<Port> outputs,
    Set<String> operators) {
  record Source(String application, String model, List<String> files) {}

  /** Loads the model once, which checks it and shows what external data it has. */
  static Staged read(Source source, SparkContext context) {
    Configuration hadoop = context.hadoopConfiguration();
    org.apache.hadoop.fs.Path file = new org.apache.hadoop.fs.Path(source.model());
    try (Environment env = Environment.builder().name("driver").build()) {
      Path folder = Files.createDirectories(Path.of(SparkFiles.getRootDirectory(), "tenon"));
      Map<String, String> stepFiles = new HashMap<>();
      for (String path : source.files()) {
        if (stepFiles.put(nameOf(path), stage(new org.apache.hadoop.fs.Path(path), hadoop, folder))
            != null) {
          throw new IllegalArgumentException("two files are named " + nameOf(path));
        }
      }
      String staged = stage(file, hadoop, folder);
      Map<String, String> modelFiles = new HashMap<>(Map.of(file.getName(), staged));
      LoadOptions options =
          LoadOptions.defaults()
              .withName(file.getName())
              .withOptimization(false)
              .withDataResolver(
                  location -> {
                    String data = stage(resolve(file.getParent(), location), hadoop, folder);
                    modelFiles.put(location, data);
                    return Files.newInputStream(folder.resolve(data));
                  });
      Model model = env.load(folder.resolve(staged), options);
      return new Staged(
          source,
          folder,
          new Bundle(file.getName(), Map.copyOf(modelFiles), Map.copyOf(stepFiles), ""),
          model.inputs(),
          model.outputs(),
          model.operators());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Bundle ship(SparkContext context) {
    List<String> shipped = CollectionConverters.asJava(context.listFiles());
    Stream.concat(bundle.modelFiles().values().stream(), bundle.stepFiles().values().stream())
        .distinct()
        .filter(name -> shipped.stream().noneMatch(each -> each.endsWith(name)))
        .forEach(name -> context.addFile(folder.resolve(name).toString()));
    String model = requireNonNull(bundle.modelFiles().get(bundle.modelName()));
    String url =
        CollectionConverters.asJava(context.listFiles()).stream()
            .filter(each -> each.endsWith(model))
            .findAny()
            .orElseThrow();
    return new Bundle(
        bundle.modelName(),
        bundle.modelFiles(),
        bundle.stepFiles(),
        url.substring(0, url.length() - model.length()));
  }

  static String nameOf(String path) {
    return new org.apache.hadoop.fs.Path(path).getName();
  }

  /** The name is never read as a URI, whatever characters it has. */
  static org.apache.hadoop.fs.Path resolve(org.apache.hadoop.fs.Path folder, String name) {
    return new org.apache.hadoop.fs.Path(folder, new org.apache.hadoop.fs.Path(null, null, name));
  }

  private static String stage(org.apache.hadoop.fs.Path file, Configuration hadoop, Path folder)
      throws IOException {
    Path partial = Files.createTempFile(folder, "part", "");
    try (DigestInputStream stream =
        new DigestInputStream(
            file.getFileSystem(hadoop).open(file), MessageDigest.getInstance("SHA-256"))) {
      Files.copy(stream, partial, StandardCopyOption.REPLACE_EXISTING);
      String name = "tenon-" + HexFormat.of().formatHex(stream.getMessageDigest().digest());
      Files.move(partial, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      return name;
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    } finally {
      Files.deleteIfExists(partial);
    }
  }
}
