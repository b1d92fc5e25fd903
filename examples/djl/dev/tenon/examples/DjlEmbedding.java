package dev.tenon.examples;


import ai.djl.ModelException;
import ai.djl.huggingface.translator.TextEmbeddingTranslatorFactory;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDManager;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;
import java.io.IOException;
import java.nio.file.Path;

/** Compares two texts with DJL's stock translator, and Tenon as the only engine. */
public final class DjlEmbedding {
  private DjlEmbedding() {}

  /** The folder has tokenizer.json, and model.onnx or onnx/model.onnx. */
  public static double similarity(Path folder, String first, String second) throws IOException, ModelException, TranslateException {
    Criteria<String, float[]> criteria =
        Criteria.builder()
            .setTypes(String.class, float[].class)
            .optModelPath(folder)
            .optEngine("Tenon")
            .optOption("memoryLimit", Long.toString(256L << 20))
            .optArgument("includeTokenTypes", true)
            .optTranslatorFactory(new TextEmbeddingTranslatorFactory())
            .build();
    try (ZooModel<String, float[]> model = criteria.loadModel();
        Predictor<String, float[]> predictor = model.newPredictor();
        NDManager manager = model.getNDManager().newSubManager()) {
      return manager.create(predictor.predict(first)).dot(manager.create(predictor.predict(second))).getFloat();
    }
  }

  public static void main(String[] arguments) throws IOException, ModelException, TranslateException {
    if (arguments.length != 3) {
      System.err.println("usage: DjlEmbedding FOLDER TEXT TEXT");
      System.exit(2);
    }
    // DJL would otherwise report its use over the network.
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.out.println(similarity(Path.of(arguments[0]), arguments[1], arguments[2]));
  }
}
