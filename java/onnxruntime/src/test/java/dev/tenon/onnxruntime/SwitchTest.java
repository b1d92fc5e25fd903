package dev.tenon.onnxruntime;

import static dev.tenon.onnxruntime.Child.NEWEST;
import static dev.tenon.onnxruntime.Child.TENON_JAR;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnxruntime.OrtEnvironment;
import dev.tenon.testing.ChildJvm;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SwitchTest {
  private static final String MAIN = SwitchTest.class.getName();

  private static ChildJvm withTenonLast(Path folder) {
    return Child.onOrt(folder, NEWEST).classPath(entries -> entries.add(TENON_JAR));
  }

  private static void assertOnTenon(ChildJvm child, String step) throws Exception {
    assertEquals(List.of("Tenon"), Child.printed(child.run(0, MAIN, step), "engine"));
  }

  @Test
  void theJarAloneSwitchesWhenItComesFirst(@TempDir Path folder) throws Exception {
    assertOnTenon(Child.onTenon(folder, NEWEST), "verify");
  }

  @Test
  void theCheckFailsWhenTheJarComesLast(@TempDir Path folder) throws Exception {
    assertTrue(withTenonLast(folder).run(1, MAIN, "verify").contains("not on Tenon"));
  }

  @Test
  void installingAndTheAgentWorkInEitherOrder(@TempDir Path folder) throws Exception {
    assertOnTenon(withTenonLast(folder), "install");
    assertOnTenon(Child.onTenon(folder, NEWEST), "install");
    assertOnTenon(withTenonLast(folder).options("-javaagent:" + TENON_JAR), "use");
  }

  @Test
  void thePropertyNeedsNoJar(@TempDir Path folder) throws Exception {
    assertOnTenon(
        Child.onOrt(folder, NEWEST)
            .options("-Donnxruntime.native.onnxruntime.path=" + Child.LIBRARY),
        "use");
  }

  @Test
  void installingTooLateOrUnderAnotherFolderFails(@TempDir Path folder) throws Exception {
    assertTrue(withTenonLast(folder).run(1, MAIN, "use", "install").contains("not on Tenon"));
    assertTrue(
        withTenonLast(folder)
            .options("-Donnxruntime.native.path=.")
            .run(1, MAIN, "install")
            .contains("remove it"));
  }

  public static void main(String[] steps) throws Exception {
    for (String step : steps) {
      switch (step) {
        case "install" -> TenonOnnxRuntime.install();
        case "verify" -> TenonOnnxRuntime.verify();
        default -> OrtEnvironment.getEnvironment().setTelemetry(false);
      }
    }
    Child.printEngine();
  }
}
