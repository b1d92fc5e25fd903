package dev.tenon.onnxruntime;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;

/**
 * Makes {@code ai.onnxruntime} run its models on Tenon, and checks that it does.
 *
 * <p>ONNX Runtime's jar takes its native library from the first jar on the class path that has one,
 * so this jar needs no call if it comes first. {@link #install} and {@code
 * -javaagent:tenon-onnxruntime.jar} work in any order.
 */
public final class TenonOnnxRuntime {
  private static final String LIBRARY = "libonnxruntime.so";
  private static final String FILE_PROPERTY = "onnxruntime.native.onnxruntime.path";
  private static final String FOLDER_PROPERTY = "onnxruntime.native.path";

  private static Optional<Path> selected = Optional.empty();

  private TenonOnnxRuntime() {}

  /**
   * Selects Tenon, whatever the order of the class path. Call it before anything uses {@code
   * ai.onnxruntime}.
   *
   * @throws IllegalStateException if ONNX Runtime's own library has been loaded already
   */
  public static void install() {
    Path file = select();
    verify();
    // It is loaded, and a JVM that is killed would leave it behind.
    file.toFile().delete();
    file.toFile().getParentFile().delete();
  }

  /**
   * Loads the native library unless that has happened, and checks that it is Tenon. It makes no
   * {@code OrtEnvironment}, so the application can still configure that.
   *
   * @throws IllegalStateException if it is not Tenon
   */
  public static void verify() {
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      // ONNX Runtime takes any key. Tenon refuses an unknown one of its own, and names itself.
      options.addConfigEntry("tenon.probe", "");
    } catch (OrtException e) {
      if (String.valueOf(e.getMessage()).contains("Tenon")) {
        return;
      }
      throw new IllegalStateException(e);
    }
    throw new IllegalStateException(
        "ai.onnxruntime runs on ONNX Runtime, not on Tenon. Put tenon-onnxruntime before onnxruntime on the class"
            + " path, or call TenonOnnxRuntime.install() before anything uses ai.onnxruntime.");
  }

  /**
   * The entry point of {@code -javaagent}. It can't verify, as the application's class loader may
   * not exist yet.
   *
   * @param arguments not used
   */
  public static void premain(String arguments) {
    select();
  }

  private static synchronized Path select() {
    if (System.getProperty(FOLDER_PROPERTY) != null) {
      throw new IllegalStateException(
          "-D" + FOLDER_PROPERTY + " names another engine than Tenon; remove it");
    }
    if (selected.isEmpty()) {
      selected = Optional.of(extract());
      System.setProperty(FILE_PROPERTY, selected.get().toString());
    }
    return selected.get();
  }

  private static Path extract() {
    String platform =
        System.getProperty("os.name").toLowerCase(Locale.ROOT)
            + "-"
            + System.getProperty("os.arch");
    try (InputStream library =
        TenonOnnxRuntime.class.getResourceAsStream(platform + "/" + LIBRARY)) {
      if (library == null) {
        throw new UnsupportedOperationException("this jar has no build of Tenon for " + platform);
      }
      // Only this user can enter the new folder, so nobody can swap the file before it is loaded.
      Path parent =
          Path.of(System.getProperty("tenon.tmpdir", System.getProperty("java.io.tmpdir")));
      Path file = Files.createTempDirectory(parent, "tenon").toAbsolutePath().resolve(LIBRARY);
      file.toFile().getParentFile().deleteOnExit();
      file.toFile().deleteOnExit();
      Files.copy(library, file);
      return file;
    } catch (IOException e) {
      throw new UncheckedIOException("cannot extract Tenon's native library", e);
    }
  }
}
