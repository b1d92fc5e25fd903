package dev.tenon.examples;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.Environment;
import dev.tenon.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainingTest {
  @Test
  void digitsAreLearntAndAFinishedRunIsNotRepeated(@TempDir Path folder) throws IOException {
    List<String> csv =
        Files.readAllLines(
            Path.of(requireNonNull(System.getenv("TENON_TEST_MODELS")), "digits.csv"));
    try (Environment env = Environment.builder().memoryLimit(64L << 20).build()) {
      double accuracy = DigitsTraining.train(env, csv, folder);
      System.out.println("held-out accuracy: " + accuracy);
      assertTrue(accuracy >= 0.95);
      assertEquals(accuracy, DigitsTraining.train(env, csv, folder));
    }
  }

  @Test
  void theStockMiniLmBecomesAClassifierOfTextsThatItHasNotSeen(@TempDir Path folder)
      throws IOException {
    List<String> lines =
        List.of(
            "billing\tI was charged twice this month.",
            "billing\tWhere can I find my invoice?",
            "billing\tPlease refund my last payment.",
            "login\tI forgot my password.",
            "login\tMy account is locked after three attempts.",
            "login\tThe verification code is not accepted when I sign in.",
            "shipping\tMy parcel has not arrived.",
            "shipping\tCan I change the delivery address?",
            "shipping\tThe courier left the box at the wrong door.");
    List<String> unseen =
        List.of("Why is the bill so high?", "I can't log on.", "When will the package get here?");
    try (Environment env = Environment.builder().memoryLimit(512L << 20).build()) {
      MiniLm miniLm = new MiniLm(env, Path.of(requireNonNull(System.getenv("TENON_MINILM"))));
      Path export = folder.resolve("classifier.onnx");
      assertEquals(
          List.of("billing", "login", "shipping"),
          TextClassifierTraining.train(env, miniLm, lines, 30, export));
      Tensor logits = env.load(export).run(env, miniLm.tokenize(env, unseen)).tensor("logits");
      assertArrayEquals(new long[] {0, 1, 2}, env.ops().argMax(logits, -1).toLongArray());
    }
  }
}
