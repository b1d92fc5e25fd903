package dev.tenon.examples;

import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Ops;
import dev.tenon.Outputs;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/** Ranks sentences by how near their meaning is to a query's, with all-MiniLM-L6-v2. */
public final class SemanticSearch {
  private static final String USAGE =
      "usage: SemanticSearch [--model FOLDER] [QUERY [SENTENCE...]]";

  private static final HubModel MINI_LM =
      new HubModel(
          "Xenova/all-MiniLM-L6-v2",
          "751bff37182d3f1213fa05d7196b954e230abad9",
          Map.of(
              "onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
              "tokenizer.json",
                  "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"));

  /** Where sentence-transformers cuts a text off for this model. */
  private static final int MAX_TOKENS = 256;

  private static final String QUERY = "How do I stop my program from running out of memory?";
  private static final List<String> SENTENCES =
      List.of(
          "The bakery on the corner opens at seven.",
          "Give each request a budget, and free its buffers when it ends.",
          "My grandmother has a wonderful memory for birthdays.",
          "A leak makes a server use more RAM until it crashes.",
          "She runs five kilometres every morning.");

  private final HuggingFaceTokenizer tokenizer;
  private final Model model;

  /** The tokenizer and the model last as long as {@code scope}. */
  SemanticSearch(Scope scope, Path folder) throws IOException {
    // DJL, which wraps the tokenizer, would otherwise report its use over the network.
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    Path nested = folder.resolve("onnx/model.onnx");
    model = scope.load(Files.exists(nested) ? nested : folder.resolve("model.onnx"));
    tokenizer =
        scope.attach(
            HuggingFaceTokenizer.builder()
                .optTokenizerPath(folder.resolve("tokenizer.json"))
                .optPadding(false)
                .optTruncation(true)
                .optMaxLength(MAX_TOKENS)
                .build());
  }

  /** Returns a vector of length 1 for each text, as a tensor [texts, 384] in {@code scope}. */
  Tensor embed(Scope scope, List<String> texts) {
    long[][] ids =
        texts.stream().map(tokenizer::encode).map(Encoding::getIds).toArray(long[][]::new);
    try (Scope batch = scope.newScope("batch")) {
      Tensor mask = batch.mask(ids);
      Outputs out =
          model.run(
              batch,
              Map.of(
                  "input_ids", batch.padded(ids, 0),
                  "token_type_ids", batch.tensor(new long[(int) mask.size()], mask.shape()),
                  "attention_mask", mask));
      Ops ops = batch.ops();
      return ops.normalize(ops.maskedMean(out.tensor("last_hidden_state"), mask)).moveTo(scope);
    }
  }

  /** Returns each sentence's cosine similarity to the query. */
  float[] score(Scope scope, String query, List<String> sentences) {
    Ops ops = scope.ops();
    return ops.matmul(embed(scope, sentences), ops.transpose(embed(scope, List.of(query))))
        .toFloatArray();
  }

  public static void main(String[] arguments) {
    List<String> words = List.of(arguments);
    boolean isLocal = words.size() >= 2 && words.get(0).equals("--model");
    List<String> texts = words.subList(isLocal ? 2 : 0, words.size());
    if (!texts.isEmpty() && texts.get(0).startsWith("--")) {
      System.err.println(USAGE);
      System.exit(2);
    }
    try {
      rank(
          isLocal ? Path.of(words.get(1)) : MINI_LM.fetch(),
          texts.isEmpty() ? QUERY : texts.get(0),
          texts.size() < 2 ? SENTENCES : texts.subList(1, texts.size()));
    } catch (IOException | UncheckedIOException e) {
      System.err.println("error: " + e.getMessage());
      System.err.println("--model takes a folder with onnx/model.onnx and tokenizer.json");
      System.exit(1);
    }
  }

  private static void rank(Path folder, String query, List<String> sentences) throws IOException {
    try (Environment env = Environment.builder().memoryLimit(512L << 20).build()) {
      SemanticSearch search = new SemanticSearch(env, folder);
      try (Scope request = env.newScope("request")) {
        float[] scores = search.score(request, query, sentences);
        System.out.printf("%s%n%n", query);
        IntStream.range(0, scores.length)
            .boxed()
            .sorted(Comparator.comparingDouble(i -> -scores[i]))
            .forEach(
                i -> System.out.printf(Locale.ROOT, "%7.3f  %s%n", scores[i], sentences.get(i)));
        System.out.printf("%nNative memory, with the request still open:%n%s%n", env.dump());
      }
    }
  }
}
