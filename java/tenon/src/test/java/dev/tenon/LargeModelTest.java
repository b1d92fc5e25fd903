package dev.tenon;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.testing.ChildJvm;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LargeModelTest {
  @Test
  @Tag("models")
  void overTwoGigabytesOfExternalDataRunUnderASmallHeap(@TempDir Path folder) throws Exception {
    new ChildJvm(folder).options("-Xmx128m").run(0, LargeModelTest.class.getName());
  }

  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(requireNonNull(System.getenv("TENON_EXPORTS")), "over_2_gb");
    FloatBuffer fromPyTorch =
        ByteBuffer.wrap(Files.readAllBytes(folder.resolve("x_and_y.bin"))).asFloatBuffer();
    float[] x = new float[fromPyTorch.remaining() / 2];
    float[] y = new float[x.length];
    fromPyTorch.get(x).get(y);
    try (Environment env = Environment.builder().memoryLimit(2600L << 20).build()) {
      Model model = env.load(folder.resolve("model.onnx"));
      assertTrue(model.liveBytes() > 2L << 30);
      assertArrayEquals(
          y,
          model.run(env, Map.of("x", env.tensor(x, 1, x.length))).tensor("y").toFloatArray(),
          1e-4f);
    }
  }
}
