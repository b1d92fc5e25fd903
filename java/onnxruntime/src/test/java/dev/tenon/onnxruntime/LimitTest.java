package dev.tenon.onnxruntime;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LimitTest {
  @Test
  void aLeakStopsAtTheLimitAndIsNamed(@TempDir Path folder) throws Exception {
    String output =
        Child.onTenon(folder, Child.NEWEST)
            .setting("TENON_MEMORY_LIMIT", "32M")
            .run(0, LimitTest.class.getName(), "leak");
    assertTrue(
        Pattern.compile("(?s)of its 32.0 MiB.*unreleased \"results\": 3.*, 3\\d tensors.*recovered")
            .matcher(output)
            .find(),
        output);
  }

  @Test
  void theDefaultLimitLeavesRoomForTheJavaHeap(@TempDir Path folder) throws Exception {
    assertEquals(0.5, defaultLimitInGib(folder, "256m") - defaultLimitInGib(folder, "768m"), 0.11);
  }

  private static double defaultLimitInGib(Path folder, String heap) throws Exception {
    String output =
        Child.onTenon(folder, Child.NEWEST)
            .options("-Xmx" + heap)
            .run(0, LimitTest.class.getName(), "huge");
    Matcher limit = Pattern.compile("left of its ([0-9.]+) GiB").matcher(output);
    assertTrue(limit.find(), output);
    return Double.parseDouble(limit.group(1));
  }

  public static void main(String[] arguments) throws OrtException {
    OrtEnvironment env = OrtEnvironment.getEnvironment();
    boolean isHuge = arguments[0].equals("huge");
    OrtSession session = env.createSession(Child.testModel("zeros"));
    Map<String, OnnxTensor> shape =
        Map.of("shape", OnnxTensor.createTensor(env, new long[] {isHuge ? 1L << 42 : 1 << 18}));
    List<OrtSession.Result> kept = new ArrayList<>();
    try {
      while (kept.size() < 100) {
        kept.add(session.run(shape));
      }
    } catch (OrtException e) {
      System.out.println(e.getMessage());
    }
    if (!isHuge) {
      assertThrows(OrtException.class, () -> fillTheRest(env));
      assertEquals(1 << 18, ((OnnxTensor) kept.get(0).get(0)).getFloatBuffer().capacity());
      kept.forEach(OrtSession.Result::close);
      session.run(shape).close();
      System.out.println("recovered");
    }
  }

  private static void fillTheRest(OrtEnvironment env) throws OrtException {
    for (int i = 0; i < 10_000; i++) {
      OnnxTensor.createTensor(env, i);
    }
  }
}
