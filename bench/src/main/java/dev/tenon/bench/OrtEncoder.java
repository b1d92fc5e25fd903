package dev.tenon.bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Map;

/** ONNX Runtime with its defaults: every graph optimization, its arena, and spinning workers. */
final class OrtEncoder implements Encoder {
  static final String NAME = "ort";

  private final OrtEnvironment ort = OrtEnvironment.getEnvironment();
  private final OrtSession session;

  OrtEncoder(Path file, int threads) {
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      ort.setTelemetry(false);
      options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.ALL_OPT);
      options.setIntraOpNumThreads(threads);
      session = ort.createSession(file.toString(), options);
    } catch (OrtException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public float[] encode(Batch batch) {
    try (OnnxTensor ids = tensor(batch.ids, batch);
        OnnxTensor types = tensor(batch.types, batch);
        OnnxTensor mask = tensor(batch.mask, batch);
        OrtSession.Result result =
            session.run(
                Map.of("input_ids", ids, "token_type_ids", types, "attention_mask", mask))) {
      // One bulk copy into a new heap buffer, where getValue would build nested arrays.
      return ((OnnxTensor) result.get(OUTPUT).orElseThrow()).getFloatBuffer().array();
    } catch (OrtException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public String describe() {
    return "ONNX Runtime " + ort.getVersion();
  }

  @Override
  public void close() {
    try {
      session.close();
    } catch (OrtException e) {
      throw new IllegalStateException(e);
    }
  }

  private OnnxTensor tensor(long[] data, Batch batch) throws OrtException {
    return OnnxTensor.createTensor(ort, LongBuffer.wrap(data), batch.shape);
  }
}
