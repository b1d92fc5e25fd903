package dev.tenon.examples;

import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Outputs;
import dev.tenon.Scope;
import dev.tenon.Slot;
import dev.tenon.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import javax.sound.sampled.AudioFormat;
import javax.sound.sampled.AudioInputStream;
import javax.sound.sampled.AudioSystem;
import javax.sound.sampled.UnsupportedAudioFileException;

/**
 * Finds speech in a stream of audio with Silero VAD, in memory that doesn't grow with the stream.
 */
public final class VoiceActivity {
  static final int CHUNK = 512;
  private static final int RATE = 16_000;

  /** The model also wants this many samples from before each chunk. */
  private static final int CONTEXT = 64;

  private final Model model;
  private final Scope stream;
  private final Tensor rate;
  private final Slot state;
  private final float[] window = new float[CONTEXT + CHUNK];

  /** The detector's state lasts as long as {@code stream}. */
  VoiceActivity(Model model, Scope stream) {
    this.model = model;
    this.stream = stream;
    rate = stream.tensor(new long[] {RATE});
    state = stream.newSlot("state");
    state.replace(stream.tensor(new float[2 * 128], 2, 1, 128));
  }

  /** Returns the probability of speech in the next chunk of 16-bit little-endian samples. */
  float next(byte[] chunk) {
    System.arraycopy(window, CHUNK, window, 0, CONTEXT);
    ByteBuffer samples = ByteBuffer.wrap(chunk).order(ByteOrder.LITTLE_ENDIAN);
    for (int i = CONTEXT; i < window.length; i++) {
      window[i] = samples.getShort() / 32_768f;
    }
    try (Scope step = stream.newScope("step")) {
      Outputs out =
          model.run(
              step,
              Map.of(
                  "input",
                  step.tensor(window, 1, window.length),
                  "state",
                  state.get(),
                  "sr",
                  rate));
      state.replace(out.tensor("stateN")); // frees the state before it
      return out.tensor("output").toFloatArray()[0];
    }
  }

  static AudioInputStream open(Path file) throws IOException, UnsupportedAudioFileException {
    return AudioSystem.getAudioInputStream(
        new AudioFormat(RATE, 16, 1, true, false), AudioSystem.getAudioInputStream(file.toFile()));
  }

  public static void main(String[] arguments) throws IOException, UnsupportedAudioFileException {
    if (arguments.length != 2) {
      System.err.println("usage: VoiceActivity MODEL WAV");
      System.exit(2);
    }
    try (Environment env = Environment.builder().memoryLimit(32L << 20).threads(1).build();
        AudioInputStream audio = open(Path.of(arguments[1]))) {
      VoiceActivity detector =
          new VoiceActivity(env.load(Path.of(arguments[0])), env.newScope("stream"));
      byte[] chunk = new byte[2 * CHUNK];
      boolean isSpeech = false;
      for (long at = 0; audio.readNBytes(chunk, 0, chunk.length) == chunk.length; at += CHUNK) {
        if ((detector.next(chunk) > 0.5) != isSpeech) {
          isSpeech = !isSpeech;
          System.out.printf(
              Locale.ROOT, "%7.2f s  %s%n", (double) at / RATE, isSpeech ? "speech" : "silence");
        }
      }
    }
  }
}
