package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PreparedCallTest {
  @AutoClose final Environment env = Environment.builder().threads(2).build();
  final Model mlp = env.load(testModel("mlp"));

  @Test
  void givesTheBitsOfAnOrdinaryRun() {
    Random random = new Random(0);
    for (int rows : new int[] {1, 7, 300}) {
      PreparedCall call = mlp.prepare(env, Map.of("x", new long[] {rows, 20}));
      float[] x = new float[rows * 20];
      float[] y = new float[rows * 3];
      for (int round = 0; round < 3; round++) {
        for (int i = 0; i < x.length; i++) {
          x[i] = random.nextFloat();
        }
        assertEquals(y.length, call.run(x, y));
        assertArrayEquals(
            mlp.run(env, Map.of("x", env.tensor(x, rows, 20))).tensor("y").toFloatArray(), y);
      }
    }
  }

  @Test
  void takesSeveralInputsAndChosenOutputs() {
    Map<String, long[]> shapes = Map.of("a", new long[] {2}, "b", new long[] {2});
    PreparedCall call = env.load(testModel("add")).prepare(env, shapes, "product", "sum");
    float[] product = new float[3];
    float[] sum = new float[2];
    assertArrayEquals(
        new long[] {2, 2},
        call.runAll(List.of(new float[] {1, 2}, new float[] {3, 4}), List.of(product, sum)));
    assertArrayEquals(new float[] {3, 8, 0}, product);
    assertArrayEquals(new float[] {4, 6}, sum);
  }

  @Test
  void followsAShapeThatDependsOnTheElements() {
    PreparedCall call = env.load(testModel("zeros")).prepare(env);
    float[] y = new float[5];
    for (int size : new int[] {2, 5, 0, 3}) {
      assertEquals(size, call.run(new long[] {size}, y));
    }
    assertFails(IllegalArgumentException.class, () -> call.run(new long[] {6}, y), "room for 5");
    assertEquals(4, call.run(new long[] {4}, y));
  }

  @Test
  void givesMapsAsTheirScores() {
    float[] scores = new float[2];
    env.load(testModel("zip_map")).prepare(env).run(new float[] {0.25f, 0.75f}, scores);
    assertArrayEquals(new float[] {0.25f, 0.75f}, scores);
  }

  @Test
  void staysUsableAfterBadInput() {
    PreparedCall call = env.load(testModel("gather")).prepare(env);
    float[] row = new float[4];
    assertFails(
        IllegalArgumentException.class, () -> call.run(new long[] {10}, row), "out of range");
    assertFails(IllegalArgumentException.class, () -> call.run(new int[] {1}, row), "long[]");
    assertFails(
        IllegalArgumentException.class, () -> call.run(new long[2], row), "1 elements, got 2");
    assertFails(
        IllegalArgumentException.class, () -> call.run(new long[1], new double[4]), "float[]");
    call.run(new long[] {7}, row);
    assertArrayEquals(new float[] {7, 7, 7, 7}, row);
    assertFails(
        IllegalArgumentException.class,
        () -> env.load(testModel("lookup")).prepare(env),
        "only numbers");
  }

  @Test
  void makesNoGarbageAndDoesNotGrow() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    PreparedCall call = mlp.prepare(env);
    float[] x = new float[20];
    float[] y = new float[3];
    call.run(x, y);
    long bytes = env.liveBytes();
    long allocated = threads.getCurrentThreadAllocatedBytes();
    for (int i = 0; i < 100_000; i++) {
      call.run(x, y);
    }
    assertTrue(threads.getCurrentThreadAllocatedBytes() - allocated < 100_000);
    assertEquals(bytes, env.liveBytes());
  }

  @Test
  void endsWithItsModelOrScopeEvenDuringCalls() throws Exception {
    for (int round = 0; round < 200; round++) {
      Scope scope = env.newScope("worker");
      Model model = env.load(testModel("mlp"));
      PreparedCall call = model.prepare(scope);
      Resource closed = Arrays.asList(scope, model, call).get(round % 3);
      Runnable callUntilClosed =
          () ->
              assertFails(
                  ClosedException.class,
                  () -> {
                    while (call.run(new float[20], new float[3]) == 3) {}
                  },
                  closed.toString());
      Support.race(callUntilClosed, callUntilClosed, closed::close);
    }
  }
}
