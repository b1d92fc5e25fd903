package dev.tenon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A JVM of its own, for what would end or disturb this one. */
final class ChildJvm {
  private final List<String> options =
      new ArrayList<>(List.of("-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"));
  private final ProcessBuilder process = new ProcessBuilder();
  private final Path folder;
  private String classPath = System.getProperty("java.class.path");

  /** The folder is the child's working folder. */
  ChildJvm(Path folder) {
    this.folder = folder;
  }

  ChildJvm options(String... more) {
    options.addAll(List.of(more));
    return this;
  }

  ChildJvm setting(String name, String value) {
    process.environment().put(name, value);
    return this;
  }

  ChildJvm alsoOnClassPath(Path entry) {
    classPath += File.pathSeparator + entry;
    return this;
  }

  /** Returns all that the child printed. */
  String run(int expectedStatus, String mainClass, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(options);
    command.addAll(List.of("-cp", classPath, mainClass));
    command.addAll(List.of(arguments));
    Path log = Files.createTempFile(folder, "child", ".log");
    Process child =
        process
            .command(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      boolean ended = child.waitFor(5, TimeUnit.MINUTES);
      String output = new String(Files.readAllBytes(log), UTF_8);
      assertTrue(ended, () -> "the child hangs:\n" + output);
      assertEquals(expectedStatus, child.exitValue(), output);
      return output;
    } finally {
      child.destroyForcibly();
    }
  }
}
