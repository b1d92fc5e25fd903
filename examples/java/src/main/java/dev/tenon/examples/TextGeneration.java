package dev.tenon.examples;

import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Ops;
import dev.tenon.Outputs;
import dev.tenon.Port;
import dev.tenon.Scope;
import dev.tenon.Slot;
import dev.tenon.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * Continues a text greedily with a decoder such as distilgpt2. Each step's key-value cache frees
 * the last one.
 */
public final class TextGeneration {
  private static final String PAST = "past_key_values.";

  private TextGeneration() {}

  /** Returns the prompt's tokens and {@code count} more. */
  static long[] generate(Scope scope, Model model, long[] prompt, int count) {
    long[] tokens = Arrays.copyOf(prompt, prompt.length + count);
    try (Scope generation = scope.newScope("generation")) {
      Map<String, Slot> cache = emptyCache(generation, model);
      for (int seen = 0, length = prompt.length; length < tokens.length; seen = length++) {
        try (Scope step = generation.newScope("step")) {
          Map<String, Tensor> inputs = new HashMap<>();
          inputs.put(
              "input_ids", step.tensor(Arrays.copyOfRange(tokens, seen, length), 1, length - seen));
          inputs.put("attention_mask", step.mask(new long[1][length]));
          cache.forEach((name, slot) -> inputs.put(PAST + name, slot.get()));
          Outputs out = model.run(step, inputs);
          cache.forEach((name, slot) -> slot.replace(out.tensor("present." + name)));
          Ops ops = step.ops();
          tokens[length] = ops.argMax(out.tensor("logits"), -1).toLongArray()[length - seen - 1];
        }
      }
    }
    return tokens;
  }

  /** A slot for each input of shape [batch, heads, tokens, size], with no tokens yet. */
  private static Map<String, Slot> emptyCache(Scope scope, Model model) {
    Map<String, Slot> cache = new HashMap<>();
    for (Port input : model.inputs()) {
      if (input.name().startsWith(PAST)) {
        var shape = input.shape().orElseThrow();
        Slot slot = scope.newSlot(input.name());
        slot.replace(scope.tensor(new float[0], 1, shape.get(1).size(), 0, shape.get(3).size()));
        cache.put(input.name().substring(PAST.length()), slot);
      }
    }
    return cache;
  }

  static String complete(Scope scope, Path folder, String prompt, int count) throws IOException {
    // DJL, which wraps the tokenizer, would otherwise report its use over the network.
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    try (HuggingFaceTokenizer tokenizer =
            HuggingFaceTokenizer.newInstance(folder.resolve("tokenizer.json"));
        Model model = scope.load(folder.resolve("model.onnx"))) {
      return tokenizer.decode(generate(scope, model, tokenizer.encode(prompt).getIds(), count));
    }
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 2) {
      System.err.println("usage: TextGeneration FOLDER PROMPT");
      System.exit(2);
    }
    try (Environment env = Environment.builder().memoryLimit(1L << 30).build()) {
      System.out.println(complete(env, Path.of(arguments[0]), arguments[1], 40));
    }
  }
}
