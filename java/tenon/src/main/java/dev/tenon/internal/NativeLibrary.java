package dev.tenon.internal;

import dev.tenon.TenonException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the engine from the jar, or from the file that the property tenon.library names. */
public final class NativeLibrary {
  private static final String FILE_NAME = "libtenon_jni.so";
  private static final String PROPERTY = "tenon.library";

  private static boolean loaded;

  private NativeLibrary() {}

  /** Not a static initializer, whose failure would be an Error and lose its cause the next time. */
  public static synchronized void load() {
    if (loaded) {
      return;
    }
    String installed = System.getProperty(PROPERTY);
    try {
      if (installed != null) {
        System.load(Path.of(installed).toAbsolutePath().toString());
      } else {
        loadFromJar();
      }
    } catch (IOException | UnsatisfiedLinkError e) {
      throw new TenonException(
          "cannot load Tenon's native library: "
              + e
              + ". It needs glibc, and either a java.io.tmpdir that is writable and not mounted"
              + " noexec, or -D"
              + PROPERTY
              + "=<a copy of "
              + FILE_NAME
              + ">",
          e);
    }
    Native.setHeapBytes(Runtime.getRuntime().maxMemory());
    loaded = true;
  }

  /**
   * Has tenon-cuda.jar load its library. Without that jar the engine looks for an installed one.
   */
  public static void loadCudaFromClassPath() {
    try {
      Class.forName("dev.tenon.cuda.TenonCuda").getMethod("load").invoke(null);
    } catch (ClassNotFoundException e) {
      return;
    } catch (ReflectiveOperationException e) {
      throw e.getCause() instanceof RuntimeException cause
          ? cause
          : new TenonException("tenon-cuda.jar does not fit this Tenon", e);
    }
  }

  private static void loadFromJar() throws IOException {
    String platform =
        (System.getProperty("os.name") + "-" + System.getProperty("os.arch"))
            .toLowerCase(Locale.ROOT);
    try (InputStream library =
        NativeLibrary.class.getResourceAsStream(platform + "/" + FILE_NAME)) {
      if (library == null) {
        throw new UnsupportedOperationException(
            "this Tenon jar has no native library for " + platform);
      }
      // Only this user can enter the new folder, so nobody can swap the file before it is loaded.
      Path folder = Files.createTempDirectory("tenon").toAbsolutePath();
      Path file = folder.resolve(FILE_NAME);
      try {
        Files.copy(library, file);
        System.load(file.toString());
      } finally {
        // A file system that can't remove a mapped file (NFS) is no reason to fail.
        file.toFile().delete();
        folder.toFile().delete();
      }
    }
  }
}
