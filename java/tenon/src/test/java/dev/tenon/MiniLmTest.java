package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.miniLm;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** all-MiniLM-L6-v2 against ONNX Runtime. */
class MiniLmTest {
  private static final int VOCABULARY = 30_522;
  private static final int WIDTH = 384;
  private static final String OUTPUT = "last_hidden_state";

  @AutoClose static final Environment ENV = Environment.builder().threads(2).build();
  static final Model MODEL = ENV.load(miniLm());
  @AutoClose static final OrtSession REFERENCE = openReference();

  private static OrtSession openReference() {
    OrtEnvironment ort = OrtEnvironment.getEnvironment();
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      ort.setTelemetry(false);
      options.addConfigEntry("session.intra_op.allow_spinning", "0");
      return ort.createSession(miniLm().toString(), options);
    } catch (OrtException e) {
      throw new AssertionError(e);
    }
  }

  /** The first row is full, and the others are of random lengths and padded. */
  private static Map<String, long[]> batchOf(int batch, int length) {
    Random random = new Random(batch * 1000L + length);
    long[] ids = new long[batch * length];
    long[] types = new long[ids.length];
    long[] mask = new long[ids.length];
    for (int row = 0; row < batch; row++) {
      int used = row == 0 ? length : 1 + random.nextInt(length);
      for (int i = 0; i < used; i++) {
        ids[row * length + i] = random.nextInt(VOCABULARY);
        types[row * length + i] = row % 2 == 1 && i > used / 2 ? 1 : 0;
        mask[row * length + i] = 1;
      }
    }
    return Map.of("input_ids", ids, "token_type_ids", types, "attention_mask", mask);
  }

  private static float[] run(Scope parent, Model model, Map<String, long[]> data, long... shape) {
    try (Scope request = parent.newScope("request")) {
      Map<String, Tensor> inputs = new HashMap<>();
      data.forEach((name, values) -> inputs.put(name, request.tensor(values, shape)));
      Tensor output = model.run(request, inputs).tensor(OUTPUT);
      assertArrayEquals(new long[] {shape[0], shape[1], WIDTH}, output.shape());
      return output.toFloatArray();
    }
  }

  private static float[] runReference(Map<String, long[]> data, long... shape) throws OrtException {
    Map<String, OnnxTensor> inputs = new HashMap<>();
    for (var entry : data.entrySet()) {
      inputs.put(
          entry.getKey(),
          OnnxTensor.createTensor(
              OrtEnvironment.getEnvironment(), LongBuffer.wrap(entry.getValue()), shape));
    }
    try (OrtSession.Result result = REFERENCE.run(inputs)) {
      return ((OnnxTensor) result.get(OUTPUT).orElseThrow()).getFloatBuffer().array();
    } finally {
      inputs.values().forEach(OnnxTensor::close);
    }
  }

  private static void assertMatches(int batch, int length) throws OrtException {
    Map<String, long[]> data = batchOf(batch, length);
    assertArrayEquals(
        runReference(data, batch, length),
        run(ENV, MODEL, data, batch, length),
        1e-4f,
        batch + "x" + length);
  }

  @ParameterizedTest
  @CsvSource({
    "1,1", "1,2", "1,16", "1,128", "1,512", "2,511", "3,17", "5,63", "7,129", "13,7", "32,1",
    "32,33"
  })
  void matchesOnnxRuntime(int batch, int length) throws OrtException {
    assertMatches(batch, length);
  }

  @Test
  @Tag("full")
  void matchesOnnxRuntimeAtEveryBatchSizeAndLength() throws OrtException {
    for (int length = 1; length <= 512; length++) {
      assertMatches(length <= 128 ? 2 : 1, length);
    }
    for (int batch = 1; batch <= 32; batch++) {
      assertMatches(batch, 5 + batch * 37 % 96);
    }
    assertMatches(32, 128);
    assertMatches(32, 512);
  }

  @Test
  void givesTheSameBitsAtAnyThreadCountAndInAnyRow() {
    Map<String, long[]> data = batchOf(5, 23);
    float[] together = run(ENV, MODEL, data, 5, 23);
    try (Environment single = Environment.builder().threads(1).build()) {
      Map<String, long[]> lastRow = new HashMap<>();
      data.forEach((name, values) -> lastRow.put(name, Arrays.copyOfRange(values, 4 * 23, 5 * 23)));
      assertArrayEquals(
          Arrays.copyOfRange(together, 4 * 23 * WIDTH, together.length),
          run(single, single.load(miniLm()), lastRow, 1, 23));
    }
  }

  @Test
  void refusesWhatIsBeyondItsTablesAndStaysUsable() throws OrtException {
    Map<String, long[]> unknownToken = new HashMap<>(batchOf(1, 1));
    unknownToken.put("input_ids", new long[] {VOCABULARY});
    MODEL.trim();
    long before = ENV.liveBytes();
    assertFails(IllegalArgumentException.class, () -> run(ENV, MODEL, unknownToken, 1, 1), "30522");
    assertFails(
        IllegalArgumentException.class, () -> run(ENV, MODEL, batchOf(1, 513), 1, 513), "513");
    MODEL.trim();
    assertEquals(before, ENV.liveBytes());
    assertMatches(2, 9);
  }
}
