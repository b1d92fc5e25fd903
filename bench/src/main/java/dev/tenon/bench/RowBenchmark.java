package dev.tenon.bench;

import static java.util.Objects.requireNonNull;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.tenon.Environment;
import dev.tenon.PreparedCall;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** One row from a Java array into a Java array, in each engine's fastest style. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
public class RowBenchmark {
  /** Rows differ, so that the branch predictor can't learn a tree's path. */
  private static final int ROWS = 1024;

  private record Subject(Path file, String input, int features, String output, int scores) {}

  private interface Scorer {
    void score(float[] row, float[] scores) throws OrtException;
  }

  @Param({TenonEncoder.NAME, OrtEncoder.NAME})
  public String engine = "";

  @Param({"mlp", "lightgbm"})
  public String model = "";

  @Param({"1", "2"})
  public int threads;

  private Scorer scorer;
  private float[][] rows;
  private float[] scores;
  private int next;

  @Setup
  public void open() throws OrtException {
    Subject subject =
        model.equals("mlp")
            ? new Subject(below("TENON_TEST_MODELS", "mlp.onnx"), "x", 20, "y", 3)
            : new Subject(
                below("TENON_EXPORTS", "lightgbm_500/model.onnx"), "X", 30, "probabilities", 2);
    Random random = new Random(0);
    rows = new float[ROWS][subject.features];
    for (float[] row : rows) {
      for (int i = 0; i < row.length; i++) {
        row[i] = (float) random.nextGaussian();
      }
    }
    scores = new float[subject.scores];
    scorer = engine.equals(TenonEncoder.NAME) ? onTenon(subject) : onOrt(subject, threads);
    requireAgreement(onOrt(subject, 1));
  }

  @Benchmark
  public float[] score() throws OrtException {
    scorer.score(rows[next++ & (ROWS - 1)], scores);
    return scores;
  }

  private void requireAgreement(Scorer reference) throws OrtException {
    float[] expected = scores.clone();
    for (float[] row : rows) {
      reference.score(row, expected);
      scorer.score(row, scores);
      if (!(Compare.largestDifference(scores, expected) < 1e-5)) {
        throw new IllegalStateException(
            Arrays.toString(scores) + " differs from " + Arrays.toString(expected));
      }
    }
  }

  private Scorer onTenon(Subject subject) {
    Environment env = Environment.builder().threads(threads).build();
    PreparedCall call = env.load(subject.file).prepare(env, subject.output);
    return call::run;
  }

  /** With a direct input that is reused, and a pinned output. */
  private static Scorer onOrt(Subject subject, int threads) throws OrtException {
    OrtEnvironment ort = OrtEnvironment.getEnvironment();
    ort.setTelemetry(false);
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    options.setIntraOpNumThreads(threads);
    OrtSession session = ort.createSession(subject.file.toString(), options);
    FloatBuffer in = direct(subject.features);
    FloatBuffer out = direct(subject.scores);
    Map<String, OnnxTensor> inputs =
        Map.of(subject.input, OnnxTensor.createTensor(ort, in, new long[] {1, subject.features}));
    Map<String, OnnxTensor> pinned =
        Map.of(subject.output, OnnxTensor.createTensor(ort, out, new long[] {1, subject.scores}));
    return (row, scores) -> {
      in.put(0, row);
      session.run(inputs, pinned).close();
      out.get(0, scores);
    };
  }

  private static FloatBuffer direct(int floats) {
    return ByteBuffer.allocateDirect(floats * Float.BYTES)
        .order(ByteOrder.nativeOrder())
        .asFloatBuffer();
  }

  private static Path below(String variable, String file) {
    return Path.of(requireNonNull(System.getenv(variable), variable + " is not set"), file);
  }
}
