package dev.tenon.examples;

import static java.util.Objects.requireNonNull;

import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Ops;
import dev.tenon.Outputs;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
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

  private static final String QUERY = "How do I stop my program from running out of memory?";
  private static final List<String> SENTENCES =
      List.of(
          "The bakery on the corner opens at seven.",
          "Give each request a budget, and free its buffers when it ends.",
          "My grandmother has a wonderful memory for birthdays.",
          "A leak makes a server use more RAM until it crashes.",
          "She runs five kilometres every morning.");

  private final MiniLm miniLm;
  private final Model model;

  /** The tokenizer and the model last as long as {@code scope}. */
  SemanticSearch(Scope scope, Path folder) throws IOException {
    miniLm = new MiniLm(scope, folder);
    model = scope.load(miniLm.file());
  }

  /** Returns a vector of length 1 for each text, as a tensor [texts, 384] in {@code scope}. */
  Tensor embed(Scope scope, List<String> texts) {
    try (Scope batch = scope.newScope("batch")) {
      Map<String, Tensor> inputs = miniLm.tokenize(batch, texts);
      Tensor mask = requireNonNull(inputs.get("attention_mask"));
      Outputs out = model.run(batch, inputs);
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
          isLocal ? Path.of(words.get(1)) : MiniLm.FILES.fetch(),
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
