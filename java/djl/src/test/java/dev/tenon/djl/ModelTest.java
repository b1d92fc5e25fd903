package dev.tenon.djl;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import ai.djl.MalformedModelException;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.TranslateException;
import dev.tenon.MemoryLimitException;
import java.io.FileNotFoundException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ModelTest {
  @AutoClose final ai.djl.Model model = ai.djl.Model.newInstance("test", "Tenon");
  @AutoClose final NDManager manager = NDManager.newBaseManager("Tenon");

  private static Path file(String name) {
    return Predictions.file("TENON_TEST_MODELS", name + ".onnx");
  }

  private NDList predict(NDArray... inputs) throws TranslateException {
    try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator())) {
      return predictor.predict(new NDList(inputs));
    }
  }

  @Test
  void inputsGoByNameOrOrderAndOutputsHaveNames() throws Exception {
    model.load(requireNonNull(file("add").getParent()), "add");
    assertEquals(List.of("a", "b"), model.describeInput().keys());
    NDArray b = manager.create(new float[] {3});
    b.setName("b");
    NDList outputs = predict(b, manager.create(new float[] {2}));
    assertEquals(6, outputs.get("product").getFloat());
    assertSame(manager, outputs.head().getManager());
    assertThrows(TranslateException.class, () -> predict(b, b, b));
  }

  @Test
  void aStreamLoadsAndMapsBecomeAMatrix() throws Exception {
    try (InputStream stream = Files.newInputStream(file("zip_map"))) {
      model.load(stream);
    }
    NDArray scores = manager.create(new float[][] {{1, 2}, {3, 4}});
    assertEquals(scores, predict(scores).head());
  }

  @Test
  void failuresAreDjlsOwnExceptionsOrTheLimit() {
    assertThrows(
        FileNotFoundException.class,
        () -> model.load(requireNonNull(file("add").getParent()), "missing"));
    assertThrows(MalformedModelException.class, () -> model.load(file("unsupported")));
    assertThrows(
        MemoryLimitException.class,
        () -> model.load(file("slow"), null, Map.of("memoryLimit", "1000000")));
  }

  @Test
  @Tag("slow")
  void aHundredThousandPredictionsLeaveItsBytesUnchanged() throws Exception {
    model.load(file("mlp"), null, Map.of("memoryLimit", "100000000"));
    TenonManager owner = (TenonManager) model.getNDManager();
    long before = owner.liveBytes();
    Callable<Boolean> worker =
        () -> {
          try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator())) {
            for (int i = 0; i < 12_500; i++) {
              try (NDManager request = owner.newSubManager()) {
                assertEquals(
                    1,
                    predictor
                        .predict(new NDList(request.ones(new Shape(1, 20))))
                        .head()
                        .sum()
                        .getFloat(),
                    1e-6);
              }
            }
          }
          return true;
        };
    ExecutorService pool = Executors.newFixedThreadPool(8);
    for (Future<Boolean> outcome : pool.invokeAll(Collections.nCopies(8, worker))) {
      outcome.get();
    }
    pool.shutdown();
    // Idle working space goes within a second.
    for (int round = 0; round < 300 && owner.liveBytes() != before; round++) {
      Thread.sleep(100);
    }
    assertEquals(before, owner.liveBytes());
    model.close();
    assertFalse(owner.getParentManager().isOpen());
  }
}
