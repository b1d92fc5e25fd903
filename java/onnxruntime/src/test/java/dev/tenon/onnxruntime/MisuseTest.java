package dev.tenon.onnxruntime;

import static dev.tenon.onnxruntime.Child.NEWEST;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.tenon.testing.ChildJvm;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Mistakes of timing, each in a JVM that exits with 0 if it saw only right answers and exceptions.
 */
class MisuseTest {
  private static final int ROWS = 2048;
  private static final int WIDTH = 512;

  enum Misuse {
    CLOSING_THE_SESSION_DURING_A_RUN,
    CLOSING_AN_INPUT_DURING_A_RUN,
    RUNNING_WITH_A_CLOSED_INPUT,
    EXITING_DURING_A_LOAD,
    EXITING_DURING_A_RUN
  }

  @ParameterizedTest
  @EnumSource
  void neverHarmsTheJvm(Misuse misuse, @TempDir Path folder) throws Exception {
    for (int attempt = 0; attempt < 2; attempt++) {
      Child.onTenon(folder, NEWEST)
          .run(0, MisuseTest.class.getName(), misuse.name(), "" + 5 * attempt);
    }
  }

  /** Prints a row of the table in docs/onnxruntime.md. */
  @ParameterizedTest
  @EnumSource
  @Tag("full")
  @Timeout(value = 1, unit = TimeUnit.HOURS)
  void isCountedOnBothEngines(Misuse misuse, @TempDir Path folder) throws Exception {
    int ours = crashes(Child.onTenon(folder, NEWEST), misuse);
    System.out.printf(
        "| %s | %d | %d |%n", misuse, crashes(Child.onOrt(folder, NEWEST), misuse), ours);
    assertEquals(0, ours);
  }

  private static int crashes(ChildJvm child, Misuse misuse) throws Exception {
    int crashes = 0;
    for (int attempt = 0; attempt < 10; attempt++) {
      ChildJvm.Outcome outcome =
          child.outcome(MisuseTest.class.getName(), misuse.name(), "" + attempt);
      if (outcome.status() > 128 || outcome.output().contains("A fatal error has been detected")) {
        crashes++;
      } else if (outcome.status() != 0) {
        System.out.println(
            misuse
                + " did not crash, but failed: "
                + outcome.output().lines().findFirst().orElse(""));
      }
    }
    return crashes;
  }

  public static void main(String[] arguments) throws Exception {
    long delay = 150 + 17L * Integer.parseInt(arguments[1]);
    OrtEnvironment env = OrtEnvironment.getEnvironment();
    env.setTelemetry(false);
    OrtSession session = env.createSession(Child.testModel("slow"));
    float[] rows = new float[ROWS * WIDTH];
    Arrays.fill(rows, 3);
    OnnxTensor input =
        OnnxTensor.createTensor(env, FloatBuffer.wrap(rows), new long[] {ROWS, WIDTH});
    Callable<?> run =
        () -> {
          try (OrtSession.Result result = session.run(Map.of("x", input))) {
            assertArrayEquals(rows, ((OnnxTensor) result.get(0)).getFloatBuffer().array());
            return rows;
          }
        };
    Callable<?> load =
        () -> {
          env.createSession(Child.miniLm("onnx/model.onnx").toString()).close();
          return rows;
        };
    switch (Misuse.valueOf(arguments[0])) {
      case CLOSING_THE_SESSION_DURING_A_RUN -> closeDuring(repeat(run, delay), session);
      case CLOSING_AN_INPUT_DURING_A_RUN -> closeDuring(repeat(run, delay), input);
      case RUNNING_WITH_A_CLOSED_INPUT -> {
        input.close();
        assertThrows(OrtException.class, run::call);
      }
      case EXITING_DURING_A_LOAD -> exitDuring(repeat(load, delay));
      case EXITING_DURING_A_RUN -> exitDuring(repeat(run, delay));
    }
  }

  private static void exitDuring(FutureTask<Void> work) {
    System.exit(work.isDone() ? 1 : 0);
  }

  /**
   * Does the work on another thread until it throws, and returns once it has gone on for a while.
   */
  private static FutureTask<Void> repeat(Callable<?> work, long milliseconds)
      throws InterruptedException {
    FutureTask<Void> task =
        new FutureTask<>(
            () -> {
              while (true) {
                work.call();
              }
            });
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    Thread.sleep(milliseconds);

    return task;
  }

  private static void closeDuring(FutureTask<Void> runs, AutoCloseable resource) throws Exception {
    assertFalse(runs.isDone());
    resource.close();
    Throwable end =
        assertThrows(ExecutionException.class, () -> runs.get(1, TimeUnit.MINUTES)).getCause();
    if (!(end instanceof OrtException || end instanceof IllegalStateException)) {
      throw new AssertionError(end);
    }
  }
}
