package dev.tenon.examples;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.Environment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SemanticSearchTest {
  @Test
  void goesFromTextToTheVectorsOfSentenceTransformers() throws IOException {
    Path fixture = Path.of("../../java/tenon/src/test/resources/dev/tenon/sentence-vectors.tsv");
    List<String[]> rows =
        Files.readAllLines(fixture).stream().skip(1).map(line -> line.split("\t", -1)).toList();
    List<String> sentences = rows.stream().map(row -> row[0]).toList();
    double[] expected =
        rows.stream()
            .flatMap(row -> Stream.of(row[2].split(" ", -1)))
            .mapToDouble(Double::parseDouble)
            .toArray();

    try (Environment env = Environment.builder().build()) {
      Path folder =
          Path.of(requireNonNull(System.getenv("TENON_MINILM"), "TENON_MINILM is not set"));
      SemanticSearch search = new SemanticSearch(env, folder);
      float[] vectors = search.embed(env, sentences).toFloatArray();
      assertArrayEquals(
          expected,
          IntStream.range(0, vectors.length).mapToDouble(i -> vectors[i]).toArray(),
          1e-5);

      float[] scores = search.score(env, "the boat did not sail ".repeat(200), sentences);
      assertTrue(
          scores[2] > Math.max(scores[0], Math.max(scores[1], scores[3])), Arrays.toString(scores));
    }
  }
}
