package dev.tenon.onnxruntime;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.OrtTrainingSession;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The stock jar's training classes, on ONNX Runtime's artifacts and against the losses that it
 * gave.
 */
class TrainingSessionTest {
  private static final int STEPS = 10;

  private final OrtEnvironment env = OrtEnvironment.getEnvironment();
  private final Map<String, OnnxTensor> batch = new LinkedHashMap<>();

  @BeforeEach
  void makeBatch() throws OrtException {
    TenonOnnxRuntime.verify();
    float[] x = new float[48];
    for (int i = 0; i < x.length; i++) {
      x[i] = (float) Math.sin(i);
    }
    batch.put("x", OnnxTensor.createTensor(env, FloatBuffer.wrap(x), new long[] {8, 6}));
    batch.put("labels", OnnxTensor.createTensor(env, new long[] {0, 1, 2, 3, 0, 1, 2, 3}));
  }

  private static String fixture(String name, String file) {
    return Path.of(requireNonNull(System.getenv("TENON_FIXTURES")), name, file).toString();
  }

  private static List<Float> losses(String name) throws IOException {
    return Files.readAllLines(Path.of(fixture(name, "losses.txt"))).stream()
        .map(Float::valueOf)
        .toList();
  }

  private OrtTrainingSession open(String name, String checkpoint) throws OrtException {
    return env.createTrainingSession(
        checkpoint,
        fixture(name, "training_model.onnx"),
        fixture(name, "eval_model.onnx"),
        fixture(name, "optimizer_model.onnx"));
  }

  private static float loss(OrtSession.Result result) throws OrtException {
    try (result) {
      return (Float) result.get(0).getValue();
    }
  }

  private void train(OrtTrainingSession session, List<Float> expected) throws OrtException {
    session.registerLinearLRScheduler(3, STEPS, 0.1f);
    for (float next : expected) {
      session.schedulerStep();
      assertEquals(next, loss(session.trainStep(batch)), 2e-6);
      session.optimizerStep();
      session.lazyResetGrad();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"adamw", "sgd"})
  void stepsMatchAcrossACheckpoint(String name, @TempDir Path folder) throws Exception {
    Path saved = folder.resolve("half way 🙂");
    try (OrtTrainingSession session = open(name, fixture(name, "checkpoint"))) {
      assertEquals(List.of("x", "labels"), List.copyOf(session.getTrainInputNames()));
      train(session, losses(name).subList(0, 5));
      session.addProperty("note", "🦊");
      session.saveCheckpoint(saved, true);
    }
    try (OrtTrainingSession session = open(name, saved.toString());
        OrtTrainingSession theirs = open(name, fixture(name, "trained"))) {
      assertEquals("🦊", session.getStringProperty("note"));
      train(session, losses(name).subList(5, STEPS));
      assertEquals(loss(theirs.evalStep(batch)), loss(session.evalStep(batch)), 2e-6);
    }
  }

  @Test
  void theirCheckpointEvaluatesAndExports(@TempDir Path folder) throws Exception {
    Path export = folder.resolve("inference.onnx");
    try (OrtTrainingSession session = open("adamw", fixture("adamw", "trained"))) {
      assertEquals(losses("adamw").get(STEPS), loss(session.evalStep(batch)), 2e-6);
      assertEquals(
          List.of(3, 0.5f, "naïve 模型 🙂"),
          List.of(
              session.getIntProperty("epoch"),
              session.getFloatProperty("score"),
              session.getStringProperty("note")));
      session.exportModelForInference(export, new String[] {"logits"});
    }
    try (OrtSession session = env.createSession(export.toString());
        OrtSession.Result result = session.run(Map.of("x", requireNonNull(batch.get("x"))))) {
      assertEquals(Set.of("x"), session.getInputNames());
      float[][] logits = (float[][]) result.get(0).getValue();
      double total = 0;
      for (int row = 0; row < logits.length; row++) {
        double sum = 0;
        for (float logit : logits[row]) {
          sum += Math.exp(logit);
        }
        total += Math.log(sum) - logits[row][row % 4];
      }
      assertEquals(losses("adamw").get(STEPS), total / logits.length, 2e-6);
    }
  }

  @Test
  void aCheckpointOfAnotherModelIsRefused() {
    assertTrue(
        assertThrows(OrtException.class, () -> open("adamw", fixture("sgd", "checkpoint")))
            .toString()
            .contains("another model"));
  }
}
