package dev.tenon.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Tenon's CUDA back end. Both {@code dev.tenon} and the ONNX Runtime drop-in find this class when a
 * GPU is first asked for, so an application need not call it.
 */
public final class TenonCuda {
  private static final String FILE_NAME = "libtenon_cuda.so";

  private static boolean loaded;

  private TenonCuda() {}

  /**
   * Loads the library from this jar, unless that has happened or {@code TENON_CUDA_LIBRARY} names
   * another.
   *
   * @throws UnsupportedOperationException if it doesn't load, as without cuBLAS or cuDNN
   */
  public static synchronized void load() {
    if (loaded || !System.getenv().getOrDefault("TENON_CUDA_LIBRARY", "").isEmpty()) {
      return;
    }
    String platform = "linux-" + System.getProperty("os.arch");
    try (InputStream library = TenonCuda.class.getResourceAsStream(platform + "/" + FILE_NAME)) {
      if (library == null) {
        throw new UnsupportedOperationException("this jar has no CUDA back end for " + platform);
      }
      // Only this user can enter the new folder. The engine finds the loaded library by its name.
      Path parent =
          Path.of(System.getProperty("tenon.tmpdir", System.getProperty("java.io.tmpdir")));
      Path file = Files.createTempDirectory(parent, "tenon").toAbsolutePath().resolve(FILE_NAME);
      try {
        Files.copy(library, file);
        System.load(file.toString());
      } finally {
        file.toFile().delete();
        file.toFile().getParentFile().delete();
      }
    } catch (IOException | UnsatisfiedLinkError e) {
      throw new UnsupportedOperationException(
          "the CUDA back end did not load: " + e.getMessage() + ". It needs cuBLAS 13 and cuDNN 9",
          e);
    }
    loaded = true;
  }
}
