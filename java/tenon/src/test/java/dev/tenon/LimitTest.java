package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.miniLm;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Raises a limit in steps smaller than any charge, so that each new peak of a call is refused. */
class LimitTest {
  private static final int STEP = 32;

  @AutoClose final Environment env = Environment.builder().threads(2).build();

  private void sweep(int step, Consumer<Scope> work) {
    long before = env.liveBytes();
    for (long limit = 0; ; limit += step) {
      try (Scope limited = env.newScope("limited", limit)) {
        work.accept(limited);
        assertTrue(limited.peakBytes() <= limit && limit > 0);
        return;
      } catch (MemoryLimitException e) {
        assertTrue(String.valueOf(e.getMessage()).contains("\"limited\""), e.getMessage());
        assertEquals(before, env.liveBytes(), "after a limit of " + limit);
      }
    }
  }

  private static float[] classify(Model model, Scope scope) {
    float[] x = new float[50 * 20];
    Arrays.fill(x, 0.25f);
    return model.run(scope, Map.of("x", scope.tensor(x, 50, 20))).tensor("y").toFloatArray();
  }

  @ParameterizedTest
  @ValueSource(strings = {"mlp", "mlp_external"})
  void aLimitMayBeHitAnywhereInALoadOrRun(String name) {
    Model reference = env.load(testModel(name));
    float[] expected = classify(reference, env);
    reference.close();
    sweep(STEP, scope -> assertArrayEquals(expected, classify(scope.load(testModel(name)), scope)));
  }

  @Test
  void aLimitMayBeHitAnywhereInAStream() throws IOException {
    byte[] onnx = Files.readAllBytes(testModel("mlp"));
    sweep(STEP, scope -> scope.load(new ByteArrayInputStream(onnx)));
  }

  @Test
  void aLimitMayBeHitAnywhereInMathsAndStrings() {
    sweep(
        STEP,
        scope -> {
          Ops ops = scope.ops();
          Tensor x = ops.cast(scope.tensor(new String[] {"1", "2", "3"}, 3), ElementType.FLOAT16);
          Tensor sum = ops.sum(ops.add(ops.slice(x, 0, 1, 3), 1));
          assertArrayEquals(new int[] {7}, ops.cast(sum, ElementType.INT32).toIntArray());
        });
  }

  @Test
  void aRefusedRunLeavesNothingInItsScopeAndTheModelUsable() {
    Model model = env.load(testModel("add"));
    Tensor x = env.tensor(new float[1000], 1000);
    int refusals = 0;
    for (int limit = 1024; ; limit += STEP) {
      try (Scope request = env.newScope("request", limit)) {
        long empty = request.liveBytes();
        try {
          assertEquals(1000, model.run(request, Map.of("a", x, "b", x)).tensor("product").size());
          break;
        } catch (MemoryLimitException e) {
          assertEquals(empty, request.liveBytes());
          refusals++;
        }
      }
    }
    assertTrue(refusals > 8000 / STEP);
  }

  @Test
  @Tag("full")
  void aLimitMayBeHitAnywhereInARealModel() {
    long[][] rows = new long[8][128];
    sweep(
        768 << 10,
        scope ->
            scope
                .load(miniLm())
                .run(
                    scope,
                    Map.of(
                        "input_ids",
                        scope.padded(rows, 0),
                        "token_type_ids",
                        scope.padded(rows, 0),
                        "attention_mask",
                        scope.mask(rows))));
  }

  @Test
  void aLoopThatClosesNothingStopsAtTheLimitWithTheDump() {
    try (Environment small = Environment.builder().memoryLimit(4 << 20).build()) {
      Model model = small.load(testModel("add"));
      assertFails(
          MemoryLimitException.class,
          () -> {
            while (true) {
              Tensor empty = small.tensor(new float[0], 0);
              model.run(small, Map.of("a", empty, "b", empty));
            }
          },
          "limit 4.0 MiB",
          " tensors",
          "model \"add.onnx\"");
      assertTrue(small.peakBytes() <= 4 << 20);
    }
  }
}
