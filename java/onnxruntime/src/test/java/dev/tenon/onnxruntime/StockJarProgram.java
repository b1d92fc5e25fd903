package dev.tenon.onnxruntime;

import ai.onnxruntime.OnnxMap;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.OrtSession.SessionOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;

/**
 * Goes through the stock jar's API and prints what it sees, which must be the same on either
 * engine.
 */
final class StockJarProgram {
  private static final OrtEnvironment ENV = environment();

  private StockJarProgram() {}

  public static void main(String[] arguments) throws Exception {
    ENV.setTelemetry(false);
    everyType();
    descriptions();
    options();
    pinnedOutputs();
    maps();
    errors();
    Child.printEngine();
  }

  private static OrtEnvironment environment() {
    try (OrtEnvironment.ThreadingOptions threads = new OrtEnvironment.ThreadingOptions()) {
      threads.setGlobalIntraOpNumThreads(2);
      threads.setGlobalSpinControl(false);
      return OrtEnvironment.getEnvironment(
          OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL, "test", threads);
    } catch (OrtException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void see(Object... things) {
    System.out.println("saw: " + Arrays.deepToString(things));
  }

  private static OrtSession load(String model) throws OrtException {
    return ENV.createSession(Child.testModel(model));
  }

  private static void everyType() throws OrtException {
    Map<String, Object> samples =
        Map.of(
            "float32", new float[][] {{1.5f, -2}, {0, Float.NaN}},
            "float64", 2.5,
            "bool", new boolean[] {true, false},
            "int8", new byte[] {-1, 7},
            "int16", new short[] {-300},
            "int32", 7,
            "int64", new long[][][] {{{Long.MIN_VALUE}}},
            "string", new String[][] {{"", "Zoë"}, {"漢", "b"}});
    for (var sample : new TreeMap<>(samples).entrySet()) {
      try (OrtSession session = load("identity_" + sample.getKey());
          OnnxTensor x = OnnxTensor.createTensor(ENV, sample.getValue());
          OrtSession.Result result = session.run(Map.of("x", x))) {
        see(result.get(0).getInfo(), result.get(0).getValue());
      }
    }
  }

  private static void descriptions() throws Exception {
    for (String model : List.of("mlp", "containers", "identity_float16")) {
      try (OrtSession session =
          ENV.createSession(Files.readAllBytes(Path.of(Child.testModel(model))))) {
        see(session.getInputInfo(), session.getOutputInfo(), session.getMetadata());
      }
    }
  }

  private static void options() throws Exception {
    FloatBuffer sevens = direct(40);
    for (int i = 0; i < sevens.capacity(); i++) {
      sevens.put(i, 7);
    }
    try (SessionOptions options = new SessionOptions();
        OnnxTensor table = OnnxTensor.createTensor(ENV, sevens, new long[] {10, 4});
        OnnxTensor indices = OnnxTensor.createTensor(ENV, new long[] {3, 4})) {
      options.addCPU(true);
      options.disablePerSessionThreads();
      options.setMemoryPatternOptimization(false);
      options.setSymbolicDimensionValue("n", 2);
      options.addInitializer("table", table);
      options.enableProfiling("profile");
      try (OrtSession session = ENV.createSession(Child.testModel("gather"), options);
          OrtSession.Result result = session.run(Map.of("indices", indices))) {
        see(
            session.getInputInfo(),
            result.get(0).getValue(),
            Files.readString(Path.of(session.endProfiling())).contains("model_run"));
      }
    }
  }

  private static void pinnedOutputs() throws OrtException {
    FloatBuffer in = direct(2);
    FloatBuffer out = direct(2);
    try (OrtSession session = load("add");
        OnnxTensor a = OnnxTensor.createTensor(ENV, in, new long[] {2});
        OnnxTensor sum = OnnxTensor.createTensor(ENV, out, new long[] {2})) {
      for (int step = 1; step <= 2; step++) {
        in.put(1, step);
        session.run(Map.of("a", a, "b", a), Map.of("sum", sum)).close();
        see(out.get(0), out.get(1));
      }
    }
  }

  private static void maps() throws OrtException {
    try (OrtSession session = load("zip_map");
        OnnxTensor x = OnnxTensor.createTensor(ENV, new float[][] {{0.25f, 0.75f}, {1, 0}});
        OrtSession.Result result = session.run(Map.of("x", x))) {
      OnnxValue rows = result.get(0);
      for (Object row : (List<?>) rows.getValue()) {
        try (OnnxMap map = (OnnxMap) row) {
          see(rows.getInfo(), map.getInfo(), new TreeMap<>(map.getValue()));
        }
      }
    }
  }

  private static void errors() throws Exception {
    seeFailure(() -> load("absent"), "absent");
    seeFailure(() -> ENV.createSession(new byte[] {1, 2, 3}), "");
    try (OrtSession session = load("mlp");
        OrtSession.RunOptions stop = new OrtSession.RunOptions()) {
      stop.setTerminate(true);
      seeFailure(() -> session.run(input(new long[1][20])), "Unexpected input data type");
      seeFailure(() -> session.run(input(new float[20])), "Invalid rank for input");
      seeFailure(() -> session.run(input(new float[1][19])), "Got invalid dimensions for input");
      seeFailure(() -> session.run(input(new float[1][20]), stop), "Exiting due to terminate flag");
    }
  }

  private static Map<String, OnnxTensor> input(Object array) throws OrtException {
    return Map.of("x", OnnxTensor.createTensor(ENV, array));
  }

  private static void seeFailure(Callable<?> call, String phrase) throws Exception {
    try {
      throw new AssertionError("got " + call.call());
    } catch (OrtException e) {
      see(e.getCode(), phrase, String.valueOf(e.getMessage()).contains(phrase));
    }
  }

  private static FloatBuffer direct(int count) {
    return ByteBuffer.allocateDirect(count * Float.BYTES)
        .order(ByteOrder.nativeOrder())
        .asFloatBuffer();
  }
}
