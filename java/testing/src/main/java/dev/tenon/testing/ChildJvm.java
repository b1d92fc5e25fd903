package dev.tenon.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A JVM of its own, for what would end or disturb this one. */
public final class ChildJvm {
  /** The exit status, and all that was printed. */
  public record Outcome(int status, String output) {}

  private final List<String> options =
      new ArrayList<>(List.of("-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"));
  private final List<String> classPath =
      new ArrayList<>(List.of(System.getProperty("java.class.path").split(File.pathSeparator, -1)));
  private final ProcessBuilder process = new ProcessBuilder();
  private final Path folder;

  /** The folder is the child's working folder. */
  public ChildJvm(Path folder) {
    this.folder = folder;
  }

  public ChildJvm options(String... more) {
    options.addAll(List.of(more));
    return this;
  }

  public ChildJvm setting(String name, String value) {
    process.environment().put(name, value);
    return this;
  }

  /** Changes the entries, which start as this JVM's. */
  public ChildJvm classPath(Consumer<List<String>> change) {
    change.accept(classPath);
    return this;
  }

  /** Returns all that the child printed. */
  public String run(int expectedStatus, String mainClass, String... arguments)
      throws IOException, InterruptedException {
    Outcome outcome = outcome(mainClass, arguments);
    if (outcome.status != expectedStatus) {
      throw new AssertionError("expected status " + expectedStatus + ", got " + outcome);
    }
    return outcome.output;
  }

  public Outcome outcome(String mainClass, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(options);
    command.addAll(List.of("-cp", String.join(File.pathSeparator, classPath), mainClass));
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
      if (!ended) {
        throw new AssertionError("the child hangs:\n" + output);
      }
      return new Outcome(child.exitValue(), output);
    } finally {
      child.destroyForcibly();
    }
  }
}
