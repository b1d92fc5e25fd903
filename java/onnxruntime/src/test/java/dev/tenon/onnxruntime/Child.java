package dev.tenon.onnxruntime;

import static java.util.Objects.requireNonNull;

import dev.tenon.testing.ChildJvm;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** How tests start a JVM on either engine, and what such a JVM needs. */
final class Child {
  static final String NEWEST = System.getProperty("stock.newest", "");
  static final String TENON_JAR = System.getProperty("tenon.jar", "");
  static final String LIBRARY = System.getProperty("tenon.library", "");

  private Child() {}

  /** With this version of the stock jar, and nothing of Tenon's. */
  static ChildJvm onOrt(Path folder, String version) {
    String stock =
        Path.of(System.getProperty("stock.jars"), "onnxruntime-" + version + ".jar").toString();
    return new ChildJvm(folder)
        .options(
            "-Dtenon.library=" + LIBRARY,
            "-Djava.io.tmpdir=" + folder,
            "-XX:-CreateCoredumpOnCrash")
        .classPath(
            entries -> {
              entries.removeIf(
                  entry ->
                      entry.endsWith("onnxruntime/target/classes")
                          || entry.contains("/com/microsoft/onnxruntime/"));
              entries.add(0, stock);
            });
  }

  /** The same with Tenon's jar first, and no flag. */
  static ChildJvm onTenon(Path folder, String version) {
    return onOrt(folder, version).classPath(entries -> entries.add(0, TENON_JAR));
  }

  static String testModel(String name) {
    return Path.of(requireNonNull(System.getenv("TENON_TEST_MODELS")), name + ".onnx").toString();
  }

  static Path miniLm(String file) {
    return Path.of(requireNonNull(System.getenv("TENON_MINILM")), file);
  }

  /**
   * Prints which engines are mapped into this process, by comparing their first page, which has the
   * build's id, with that of Tenon's library. Their files may be gone.
   */
  static void printEngine() throws IOException {
    byte[] own = Arrays.copyOf(Files.readAllBytes(Path.of(LIBRARY)), 4096);
    try (RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "r")) {
      for (String line : Files.readAllLines(Path.of("/proc/self/maps"))) {
        if (line.contains("/libonnxruntime.so") && line.contains(" 00000000 ")) {
          byte[] page = new byte[own.length];
          memory.seek(Long.parseLong(line.substring(0, line.indexOf('-')), 16));
          memory.readFully(page);
          System.out.println("engine: " + (Arrays.equals(page, own) ? "Tenon" : "ORT"));
        }
      }
    }
  }

  /** The rest of each line of a child's output that starts with the label. */
  static List<String> printed(String output, String label) {
    return output
        .lines()
        .filter(line -> line.startsWith(label + ": "))
        .map(line -> line.substring(label.length() + 2))
        .toList();
  }
}
