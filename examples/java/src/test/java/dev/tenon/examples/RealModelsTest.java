package dev.tenon.examples;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Scope;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The examples on the models that tools/modelgen writes. */
class RealModelsTest {
  private final Environment env = Environment.builder().build();

  @AfterEach
  void close() {
    env.close();
  }

  private static Path exported(String file) {
    return Path.of(
        requireNonNull(System.getenv("TENON_EXPORTS"), "TENON_EXPORTS is not set"), file);
  }

  @Test
  void tabularScoringGivesTheProbabilitiesOfScikitLearn() throws IOException {
    List<String> csv = Files.readAllLines(exported("mixed_columns/scored.csv"));
    List<Map<String, Float>> scores =
        TabularScoring.score(env, env.load(exported("mixed_columns/model.onnx")), csv);
    assertEquals(csv.size() - 1, scores.size());
    for (int row = 0; row < scores.size(); row++) {
      String line = csv.get(row + 1);
      float fast = Float.parseFloat(line.substring(line.lastIndexOf(',') + 1));
      assertEquals(fast, requireNonNull(scores.get(row).get("fast")), 1e-5);
    }
  }

  @Test
  void voiceActivityFindsTheSentenceAndItsStateDoesNotPileUp() throws Exception {
    Scope stream = env.newScope("stream");
    VoiceActivity detector = new VoiceActivity(env.load(exported("silero_vad/model.onnx")), stream);
    long before = stream.liveBytes();
    List<Float> chances = new ArrayList<>();
    try (InputStream audio = VoiceActivity.open(exported("silero_vad/speech.wav"))) {
      byte[] chunk = new byte[2 * VoiceActivity.CHUNK];
      while (audio.readNBytes(chunk, 0, chunk.length) == chunk.length) {
        chances.add(detector.next(chunk));
        assertEquals(before, stream.liveBytes());
      }
    }
    // There are 31 chunks of silence at each end.
    int end = chances.size();
    assertTrue(chances.subList(0, 30).stream().allMatch(p -> p < 0.1), chances::toString);
    assertTrue(chances.subList(end - 20, end).stream().allMatch(p -> p < 0.1), chances::toString);
    assertTrue(chances.stream().filter(p -> p > 0.9).count() > 0.7 * (end - 62), chances::toString);
  }

  @Test
  @Tag("models")
  void imageClassificationSeesTheFlower() throws IOException {
    Model model = env.load(exported("resnet50/model.onnx"));
    var guesses =
        ImageClassification.classify(
            env, model, ImageIO.read(exported("resnet50/flower.png").toFile()));
    assertEquals(
        "daisy", Files.readAllLines(exported("resnet50/labels.txt")).get(guesses.get(0).label()));
  }

  @Test
  @Tag("models")
  void textGenerationWritesWhatTransformersDoes() throws IOException {
    assertEquals(
        Files.readString(exported("distilgpt2/greedy.txt")),
        TextGeneration.complete(
            env, exported("distilgpt2"), "The best way to learn a language is", 24));
  }

  @Test
  @Tag("models")
  void textGenerationHoldsTwoCachesAtMost() {
    long cacheBytes = 6L * 2 * 768 * Float.BYTES * 200;
    Scope limited = env.newScope("limited", 2 * cacheBytes + (2 << 20));
    assertEquals(
        200,
        TextGeneration.generate(
                limited, env.load(exported("distilgpt2/model.onnx")), new long[] {464}, 199)
            .length);
    assertTrue(limited.peakBytes() > cacheBytes);
  }
}
