package dev.tenon.cuda;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.providers.OrtCUDAProviderOptions;
import dev.tenon.Device;
import dev.tenon.Environment;
import dev.tenon.onnxruntime.TenonOnnxRuntime;
import dev.tenon.testing.ChildJvm;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The real library is asked for a GPU that no machine has, so that these hold with or without one.
 */
class TenonCudaTest {
  private static final String MAIN = TenonCudaTest.class.getName();

  /** What the library itself says, once it has been found and loaded. */
  private static final String FROM_THE_LIBRARY =
      "(?s).*cannot use cuda:999: (libcuda.so.1: no NVIDIA driver|this process sees).*";

  private static String variable(String name) {
    return requireNonNull(System.getenv(name), name + " is not set; `make cuda` sets it");
  }

  private static ChildJvm child(Path folder) {
    return new ChildJvm(folder)
        .options("-Djava.io.tmpdir=" + folder)
        .setting("TENON_CUDA_LIBRARY", "")
        .setting("LD_LIBRARY_PATH", variable("TENON_CUDA_TOOLKIT") + "/lib")
        .classPath(
            entries ->
                entries.removeIf(
                    entry -> entry.contains("/com/microsoft/onnxruntime/onnxruntime/")));
  }

  @Test
  void theJarAloneSuppliesTheBackEnd(@TempDir Path folder) throws Exception {
    String output = child(folder).run(1, MAIN, "999");
    assertTrue(output.matches(FROM_THE_LIBRARY), output);
  }

  @Test
  @Tag("full")
  void itDoesSoForTheGpuJarsAddCuda(@TempDir Path folder) throws Exception {
    String output = child(folder).run(1, DropIn.class.getName(), "999");
    assertTrue(output.matches(FROM_THE_LIBRARY), output);
    assertTrue(output.contains("[CPU, CUDA]"), output);
  }

  @Test
  @Tag("full")
  void bothFormsOfAddCudaRunOnTheTestDevice(@TempDir Path folder) throws Exception {
    String output =
        child(folder)
            .setting("TENON_CUDA_LIBRARY", variable("TENON_TEST_DEVICE"))
            .run(0, DropIn.class.getName(), "1");
    assertTrue(output.contains("[9.0, 16.0]\n[9.0, 16.0]\n"), output);
  }

  public static void main(String[] arguments) {
    try (Environment env = Environment.builder().build()) {
      env.newScope("gpu", Device.cuda(Integer.parseInt(arguments[0]))).close();
    }
  }

  static final class DropIn {
    private DropIn() {}

    public static void main(String[] arguments) throws OrtException {
      TenonOnnxRuntime.install();
      System.out.println(OrtEnvironment.getAvailableProviders());
      int ordinal = Integer.parseInt(arguments[0]);
      try (var plain = new OrtSession.SessionOptions();
          var detailed = new OrtSession.SessionOptions();
          var cuda = new OrtCUDAProviderOptions(ordinal)) {
        plain.addCUDA(ordinal);
        square(plain);
        cuda.add("use_tf32", "1");
        detailed.addCUDA(cuda);
        square(detailed);
      }
    }

    private static void square(OrtSession.SessionOptions options) throws OrtException {
      OrtEnvironment env = OrtEnvironment.getEnvironment();
      try (OrtSession session =
              env.createSession(variable("TENON_TEST_MODELS") + "/add.onnx", options);
          OnnxTensor x = OnnxTensor.createTensor(env, new float[] {3, 4});
          OrtSession.Result result = session.run(Map.of("a", x, "b", x))) {
        System.out.println(Arrays.toString((float[]) result.get(1).getValue()));
      }
    }
  }
}
