package dev.tenon.examples;

import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Ops;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.awt.Graphics2D;
import java.awt.Image;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;

/** Names what is in a photograph, with an ImageNet model such as ResNet-50. */
public final class ImageClassification {
  private static final int SIDE = 224;
  private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
  private static final float[] DEVIATION = {0.229f, 0.224f, 0.225f};

  record Guess(int label, float probability) {}

  private ImageClassification() {}

  /** Returns the five likeliest classes. */
  static List<Guess> classify(Scope scope, Model model, BufferedImage image) {
    try (Scope request = scope.newScope("request")) {
      Tensor pixels = request.tensor(normalized(image), 1, 3, SIDE, SIDE);
      Tensor logits = model.run(request, Map.of("pixels", pixels)).tensor("logits");
      Ops ops = request.ops();
      List<Tensor> top =
          ops.call("TopK", Map.of(), 2, ops.softmax(logits), request.tensor(new long[] {5}, 1));
      float[] probabilities = top.get(0).toFloatArray();
      long[] labels = top.get(1).toLongArray();
      return IntStream.range(0, labels.length)
          .mapToObj(i -> new Guess((int) labels[i], probabilities[i]))
          .toList();
    }
  }

  /** Returns a plane for each of red, green and blue. */
  private static float[] normalized(BufferedImage image) {
    BufferedImage square = new BufferedImage(SIDE, SIDE, BufferedImage.TYPE_INT_RGB);
    Graphics2D canvas = square.createGraphics();
    canvas.drawImage(image.getScaledInstance(SIDE, SIDE, Image.SCALE_SMOOTH), 0, 0, null);
    canvas.dispose();
    int[] colours = square.getRGB(0, 0, SIDE, SIDE, null, 0, SIDE);
    float[] planes = new float[3 * colours.length];
    for (int channel = 0; channel < 3; channel++) {
      for (int i = 0; i < colours.length; i++) {
        float level = ((colours[i] >> (16 - 8 * channel)) & 0xFF) / 255f;
        planes[channel * colours.length + i] = (level - MEAN[channel]) / DEVIATION[channel];
      }
    }
    return planes;
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 3) {
      System.err.println("usage: ImageClassification MODEL LABELS IMAGE");
      System.exit(2);
    }
    List<String> labels = Files.readAllLines(Path.of(arguments[1]));
    BufferedImage image = ImageIO.read(Path.of(arguments[2]).toFile());
    try (Environment env = Environment.builder().memoryLimit(256L << 20).build()) {
      for (Guess guess : classify(env, env.load(Path.of(arguments[0])), image)) {
        System.out.printf(
            Locale.ROOT, "%5.1f%%  %s%n", 100 * guess.probability(), labels.get(guess.label()));
      }
    }
  }
}
