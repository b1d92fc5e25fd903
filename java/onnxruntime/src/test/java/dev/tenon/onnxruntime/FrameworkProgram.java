package dev.tenon.onnxruntime;

import ai.djl.Model;
import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2.AllMiniLmL6V2EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2q.AllMiniLmL6V2QuantizedEmbeddingModel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.springframework.ai.transformers.TransformersEmbeddingModel;
import org.springframework.core.io.FileSystemResource;

/** Embeds a few texts as each framework's own documentation does, and prints the vectors. */
final class FrameworkProgram {
  static final List<String> TEXTS =
      List.of(
          "Memory comes back.",
          "Zoë's fox 🦊 jumps over the dog, who has been asleep since noon.",
          "A leak makes a server use more RAM until it crashes, so give each request a budget. "
              .repeat(5));

  private FrameworkProgram() {}

  public static void main(String[] arguments) throws Exception {
    List<float[]> vectors =
        switch (arguments[0]) {
          case "LangChain4j" -> langChain4j(new AllMiniLmL6V2EmbeddingModel());
          case "LangChain4j, quantized" -> langChain4j(new AllMiniLmL6V2QuantizedEmbeddingModel());
          case "Spring AI" -> springAi();
          case "DJL" -> djl();
          default -> throw new IllegalArgumentException(arguments[0]);
        };
    vectors.forEach(vector -> System.out.println("vector: " + Arrays.toString(vector)));
    Child.printEngine();
  }

  private static List<float[]> langChain4j(EmbeddingModel model) {
    return model.embedAll(TEXTS.stream().map(TextSegment::from).toList()).content().stream()
        .map(Embedding::vector)
        .toList();
  }

  private static List<float[]> springAi() throws Exception {
    TransformersEmbeddingModel model = new TransformersEmbeddingModel();
    model.setModelResource(new FileSystemResource(Child.miniLm("onnx/model.onnx")));
    model.setTokenizerResource(new FileSystemResource(Child.miniLm("tokenizer.json")));
    model.setDisableCaching(true);
    model.afterPropertiesSet();
    return model.embed(TEXTS);
  }

  private static List<float[]> djl() throws Exception {
    Criteria<NDList, NDList> criteria =
        Criteria.builder()
            .setTypes(NDList.class, NDList.class)
            .optModelPath(Child.miniLm("onnx/model.onnx"))
            .optEngine("OnnxRuntime")
            .build();
    List<float[]> vectors = new ArrayList<>();
    try (HuggingFaceTokenizer tokenizer =
            HuggingFaceTokenizer.newInstance(Child.miniLm("tokenizer.json"));
        ZooModel<NDList, NDList> model = criteria.loadModel();
        Predictor<NDList, NDList> predictor = model.newPredictor()) {
      for (String text : TEXTS) {
        vectors.add(predict(model, predictor, tokenizer.encode(text)));
      }
    }
    return vectors;
  }

  private static float[] predict(Model model, Predictor<NDList, NDList> predictor, Encoding tokens)
      throws Exception {
    try (NDManager manager = model.getNDManager().newSubManager()) {
      NDList inputs = new NDList();
      for (long[] row : List.of(tokens.getIds(), tokens.getAttentionMask(), tokens.getTypeIds())) {
        inputs.add(manager.create(new long[][] {row}));
      }
      return predictor.predict(inputs).get(0).toFloatArray();
    }
  }
}
