package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.testing.ChildJvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What can only be seen of a whole JVM. */
class ProcessTest {
  private static final String MAIN = Scenarios.class.getName();

  private final Path folder;
  private final ChildJvm jvm;

  ProcessTest(@TempDir Path folder) {
    this.folder = folder;
    this.jvm = new ChildJvm(folder);
  }

  private static void assertLines(long expected, String fragment, String output) {
    assertEquals(expected, output.lines().filter(line -> line.contains(fragment)).count(), output);
  }

  @ParameterizedTest
  @CsvSource({"run,exit", "run,halt", "run,return", "load,exit", "load,return"})
  void theJvmMayExitAtAnyTime(String activity, String how) throws Exception {
    String output =
        jvm.run(how.equals("return") ? 0 : Scenarios.EXIT_STATUS, MAIN, "exit", activity, how);
    assertLines(0, "Exception", output);
  }

  @Test
  void aLoopThatClosesNothingStopsAtTheDefaultLimitWithTheDump() throws Exception {
    String output = jvm.setting("TENON_MEMORY_LIMIT", "64M").run(0, MAIN, "leak");
    assertLines(1, "limit 64.0 MiB", output);
    assertLines(1, " tensors", output);
  }

  @Test
  void theDefaultLimitLeavesRoomForTheJavaHeap() throws Exception {
    assertTrue(defaultLimit("-Xmx512g") < defaultLimit("-Xmx64m"));
  }

  private double defaultLimit(String heap) throws Exception {
    String output =
        new ChildJvm(folder)
            .options(heap, "-Xms64m")
            .setting("TENON_MEMORY_LIMIT", "")
            .run(0, MAIN, "ask-too-much");
    Matcher limit = Pattern.compile("left of its ([\\d.]+) ([MGT])iB").matcher(output);
    assertTrue(limit.find(), output);
    return Double.parseDouble(limit.group(1)) * Math.pow(1024, "MGT".indexOf(limit.group(2)));
  }

  @Test
  void aMillionRunsLeaveMemoryWhereItWas() throws Exception {
    // With a fixed heap and the simple compiler, the JVM's own memory is flat too.
    jvm.options("-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1");
    assertLines(1, "grew by", jvm.run(0, MAIN, "million"));
  }

  @Test
  void theJvmFindsNoMisuseOfJni() throws Exception {
    String output =
        jvm.options("-Xcheck:jni", "-XX:TieredStopAtLevel=1", "--enable-native-access=ALL-UNNAMED")
            .run(
                0,
                MAIN,
                "junit",
                TensorTest.class.getName(),
                OpsTest.class.getName(),
                ModelTest.class.getName(),
                ContainerTest.class.getName(),
                ScopeTest.class.getName(),
                ExternalDataTest.class.getName(),
                MonitoringTest.class.getName(),
                OverloadTest.class.getName(),
                TrainerTest.class.getName(),
                PreparedCallTest.class.getName());
    assertLines(0, "WARNING", output.replaceAll(".* was never closed.*", ""));
    assertLines(0, "Warning", output);
  }

  @Test
  void needsOnlyJavaBaseAndLeavesNoTemporaryFile() throws Exception {
    Path temporary = Files.createDirectory(folder.resolve("tmp"));
    jvm.options("--limit-modules=java.base", "-Djava.io.tmpdir=" + temporary);
    assertLines(2, "loaded model", jvm.run(0, MAIN, "open"));
    assertArrayEquals(new String[0], temporary.toFile().list());
  }

  @Test
  void worksAsANamedModule() throws Exception {
    Path classes = Path.of(Scope.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    jvm.options("--module-path=" + classes, "--add-modules=dev.tenon");
    Path program =
        Files.writeString(
            folder.resolve("Main.java"),
            """
        class Main {
          public static void main(String[] arguments) {
            try (var env = dev.tenon.Environment.builder().build()) {
              System.out.println(env.tensor(new int[1]) + " in " + env.getClass().getModule());
            }
          }
        }
        """);
    assertLines(1, "tensor int32 [] in module dev.tenon", jvm.run(0, program.toString()));
  }

  @Test
  void anUnsupportedPlatformIsAnOrdinaryExceptionEachTime() throws Exception {
    String output = jvm.options("-Dos.arch=sparc").run(0, MAIN, "open");
    assertLines(2, "UnsupportedOperationException: this Tenon jar has no native library", output);
  }

  @Test
  void anUnusableTemporaryFolderIsExplainedAndCanBeAvoided() throws Exception {
    jvm.options("-Djava.io.tmpdir=" + folder.resolve("missing"));
    assertLines(2, "-Dtenon.library=", jvm.run(0, MAIN, "open"));
    Path library =
        Path.of(
            Scope.class
                .getResource("internal/linux-" + System.getProperty("os.arch") + "/libtenon_jni.so")
                .toURI());
    assertLines(2, "loaded model", jvm.options("-Dtenon.library=" + library).run(0, MAIN, "open"));
  }
}
