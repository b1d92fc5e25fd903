package dev.tenon.onnxruntime;

import static dev.tenon.onnxruntime.Child.NEWEST;
import static dev.tenon.onnxruntime.Child.printed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtModelCompilationOptions;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class StockJarTest {
  static List<String> versions() {
    return List.of("1.20.0", "1.23.2", NEWEST);
  }

  @ParameterizedTest
  @MethodSource("versions")
  void aProgramSeesTheSameOnBothEngines(String version, @TempDir Path folder) throws Exception {
    String theirs = Child.onOrt(folder, version).run(0, StockJarProgram.class.getName());
    String ours = Child.onTenon(folder, version).run(0, StockJarProgram.class.getName());
    assertEquals(List.of("ORT"), printed(theirs, "engine"));
    assertEquals(List.of("Tenon"), printed(ours, "engine"));
    assertEquals(22, printed(theirs, "saw").size());
    assertEquals(
        String.join("\n", printed(theirs, "saw")), String.join("\n", printed(ours, "saw")));
  }

  @Test
  void textKeepsItsEmojiAndNulsInEveryDirection(@TempDir Path folder) throws Exception {
    TenonOnnxRuntime.verify();
    OrtEnvironment env = OrtEnvironment.getEnvironment();
    String[] words = {"🦊", "a\0b", "Zoë"};
    try (OrtSession session = env.createSession(Child.testModel("lookup"));
        OrtSession add = env.createSession(Files.readAllBytes(Path.of(Child.testModel("add"))));
        OnnxTensor input = OnnxTensor.createTensor(env, words);
        OrtSession.Result result = session.run(Map.of("words🦊", input))) {
      assertArrayEquals(new long[] {1, 2, 3}, (long[]) result.get(0).getValue());
      assertArrayEquals(words, (String[]) result.get("back🦊").orElseThrow().getValue());
      assertArrayEquals(
          new String[] {"n🦊"},
          ((TensorInfo) session.getInputInfo().values().iterator().next().getInfo())
              .getDimensionNames());
      assertEquals(Map.of("author", "Zoë 🦊"), add.getMetadata().getCustomMetadata());
    }
    assertTrue(
        assertThrows(OrtException.class, () -> env.createSession(folder + "/🦊.onnx"))
            .toString()
            .contains("🦊.onnx"));
  }

  @Test
  void whatTenonLacksIsAnExceptionWithItsName() throws OrtException {
    TenonOnnxRuntime.verify();
    OrtEnvironment env = OrtEnvironment.getEnvironment();
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      assertTrue(
          assertThrows(OrtException.class, () -> options.registerCustomOpLibrary("x"))
              .toString()
              .contains("RegisterCustomOpsLibrary"));
      assertTrue(
          assertThrows(
                  OrtException.class,
                  () -> OrtModelCompilationOptions.createFromSessionOptions(env, options))
              .toString()
              .contains("OrtCompileApi"));
    }
  }
}
