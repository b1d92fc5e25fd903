package dev.tenon.djl;

import static java.util.Objects.requireNonNull;

import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import ai.djl.huggingface.translator.CrossEncoderTranslator;
import ai.djl.huggingface.translator.TextEmbeddingTranslatorFactory;
import ai.djl.inference.Predictor;
import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.modality.cv.output.Rectangle;
import ai.djl.modality.cv.translator.ImageClassificationTranslatorFactory;
import ai.djl.modality.cv.translator.YoloV8TranslatorFactory;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslatorFactory;
import ai.djl.util.StringPair;
import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Prints what DJL's stock translators give on an engine, as a line of numbers. */
public final class Predictions {
  private static final List<String> TEXTS =
      List.of(
          "A fox 🦊 crosses the road.", "Rain", "How many people live in Berlin, and since when?");

  private Predictions() {}

  static Path file(String variable, String name) {
    return Path.of(requireNonNull(System.getenv(variable)), name);
  }

  /** One at a time, and then as a batch. */
  private static <I, O> List<O> predict(
      Criteria.Builder<I, O> criteria, String engine, List<I> inputs) throws Exception {
    try (ZooModel<I, O> model = criteria.optEngine(engine).build().loadModel();
        Predictor<I, O> predictor = model.newPredictor()) {
      List<O> outputs = new ArrayList<>(List.of(predictor.predict(inputs.get(0))));
      outputs.addAll(predictor.batchPredict(inputs));
      return outputs;
    }
  }

  private static <I, O> Criteria.Builder<I, O> criteria(
      Class<I> in,
      Class<O> out,
      Path path,
      TranslatorFactory factory,
      Map<String, Object> arguments) {
    return Criteria.builder()
        .setTypes(in, out)
        .optModelPath(path)
        .optTranslatorFactory(factory)
        .optArguments(new HashMap<>(arguments));
  }

  private static Criteria.Builder<String, float[]> embedder(String pooling) {
    return criteria(
            String.class,
            float[].class,
            file("TENON_MINILM", ""),
            new TextEmbeddingTranslatorFactory(),
            Map.of("includeTokenTypes", true, "pooling", pooling, "padding", true))
        .optModelName("onnx/model");
  }

  private static Criteria.Builder<StringPair, float[]> reranker(Path folder, String name)
      throws Exception {
    HuggingFaceTokenizer tokenizer =
        HuggingFaceTokenizer.newInstance(folder, Map.of("padding", "true"));
    return Criteria.builder()
        .setTypes(StringPair.class, float[].class)
        .optModelPath(folder)
        .optModelName(name)
        .optTranslator(
            CrossEncoderTranslator.builder(tokenizer).optIncludeTokenTypes(true).build());
  }

  private static Stream<Number> floats(List<float[]> rows) {
    return rows.stream().flatMap(row -> IntStream.range(0, row.length).mapToObj(i -> row[i]));
  }

  private static Stream<Number> classes(
      String engine, Path model, int count, String size, List<Image> images) throws Exception {
    String names =
        IntStream.range(0, count).mapToObj(Integer::toString).collect(Collectors.joining(","));
    Map<String, Object> arguments =
        Map.of(
            "resize",
            size,
            "centerCrop",
            true,
            "normalize",
            true,
            "applySoftmax",
            true,
            "synset",
            names);
    return predict(
            criteria(
                Image.class,
                Classifications.class,
                model,
                new ImageClassificationTranslatorFactory(),
                arguments),
            engine,
            images)
        .stream()
        .flatMap(result -> result.<Classifications.Classification>topK(3).stream())
        .flatMap(item -> Stream.of(Integer.valueOf(item.getClassName()), item.getProbability()));
  }

  private static Stream<Number> boxes(String engine, List<Image> images) throws Exception {
    Map<String, Object> arguments =
        Map.of(
            "width",
            64,
            "height",
            64,
            "resize",
            true,
            "synset",
            "0,1",
            "threshold",
            0.5,
            "maxBox",
            17,
            "applyRatio",
            true);
    return predict(
            criteria(
                Image.class,
                DetectedObjects.class,
                file("TENON_TEST_MODELS", "yolo.onnx"),
                new YoloV8TranslatorFactory(),
                arguments),
            engine,
            images)
        .stream()
        .flatMap(result -> result.<DetectedObjects.DetectedObject>items().stream())
        .flatMap(
            item -> {
              Rectangle box = item.getBoundingBox().getBounds();
              return Stream.of(
                  Integer.valueOf(item.getClassName()),
                  item.getProbability(),
                  box.getX(),
                  box.getY(),
                  box.getWidth(),
                  box.getHeight());
            });
  }

  private static Image noise(int width, int height) {
    BufferedImage image = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB);
    image.setRGB(
        0,
        0,
        width,
        height,
        new Random(width).ints((long) width * height).map(pixel -> pixel & 0xFF7F3F).toArray(),
        0,
        width);
    return ImageFactory.getInstance().fromImage(image);
  }

  static Stream<Number> of(String task, String engine) throws Exception {
    // Enlarging by powers of two is exact, so that no last bit tips a pixel to the next whole
    // number.
    List<Image> images = List.of(noise(16, 32), noise(32, 8));
    List<StringPair> pairs =
        TEXTS.stream().map(text -> new StringPair("Berlin has 3.5 million people.", text)).toList();
    return switch (task) {
      case "mean", "max" -> floats(predict(embedder(task), engine, TEXTS));
      case "pairs" ->
          floats(predict(reranker(file("TENON_MINILM", ""), "onnx/model"), engine, pairs));
      case "reranker" ->
          floats(predict(reranker(file("TENON_EXPORTS", "cross_encoder"), "model"), engine, pairs));
      case "colours" ->
          classes(engine, file("TENON_TEST_MODELS", "colours.onnx"), 3, "256", images);
      case "resnet" ->
          classes(
              engine,
              file("TENON_EXPORTS", "resnet50/model.onnx"),
              1000,
              "448",
              List.of(
                  ImageFactory.getInstance()
                      .fromFile(file("TENON_EXPORTS", "resnet50/flower.png"))
                      .getSubImage(0, 0, 224, 224)));
      default -> boxes(engine, images);
    };
  }

  public static void main(String[] tasks) throws Exception {
    for (String task : tasks) {
      System.out.println(
          task + ": " + of(task, "Tenon").map(Object::toString).collect(Collectors.joining(" ")));
    }
  }
}
