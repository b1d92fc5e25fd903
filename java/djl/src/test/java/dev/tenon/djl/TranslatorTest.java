package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.examples.DjlEmbedding;
import dev.tenon.testing.ChildJvm;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TranslatorTest {
  /** Tenon runs in a JVM that has neither of the engines that it is compared with. */
  private static void assertLikeOnnxRuntimeWithPyTorch(Path folder, String... tasks)
      throws Exception {
    String output =
        new ChildJvm(folder)
            .classPath(
                entries -> entries.removeIf(entry -> entry.matches(".*(pytorch|onnxruntime).*")))
            .run(0, Predictions.class.getName(), tasks);
    for (String task : tasks) {
      String line =
          output.lines().filter(each -> each.startsWith(task + ": ")).findAny().orElseThrow();
      double[] expected =
          Predictions.of(task, "OnnxRuntime").mapToDouble(Number::doubleValue).toArray();
      assertTrue(expected.length >= 4, task);
      assertArrayEquals(
          expected,
          Stream.of(line.split(" ", -1)).skip(1).mapToDouble(Double::parseDouble).toArray(),
          1e-4,
          task);
    }
  }

  @Test
  @Tag("slow")
  void stockTranslatorsNeedNoOtherEngine(@TempDir Path folder) throws Exception {
    assertLikeOnnxRuntimeWithPyTorch(folder, "mean", "max", "pairs", "colours", "yolo");
  }

  @Test
  @Tag("models")
  void aRealRerankerAndImageClassifierMatchToo(@TempDir Path folder) throws Exception {
    assertLikeOnnxRuntimeWithPyTorch(folder, "reranker", "resnet");
  }

  @Test
  void theExampleTellsLikeFromUnlike() throws Exception {
    Path folder = Predictions.file("TENON_MINILM", "");
    assertTrue(DjlEmbedding.similarity(folder, "A dog runs.", "A puppy is running.") > 0.6);
    assertTrue(DjlEmbedding.similarity(folder, "A dog runs.", "Interest rates rose.") < 0.2);
  }
}
