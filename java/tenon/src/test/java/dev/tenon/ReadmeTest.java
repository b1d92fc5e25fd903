package dev.tenon;

import static dev.tenon.Support.miniLm;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.testing.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadmeTest {
  private static final Pattern JAVA_BLOCK = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL);

  private static String program(int batch, int length, List<String> tokens, List<String> mask)
      throws IOException {
    return """
      import dev.tenon.*;
      import java.nio.file.Path;
      import java.util.*;

      public class Snippet {
        public static void main(String[] arguments) {
          int batch = %s, length = %s;
          long[] tokenIds = {%s}, attentionMask = {%s}, typeIds = new long[batch * length];
          %s
        }
      }
      """
        .formatted(batch, length, String.join(",", tokens), String.join(",", mask), snippet());
  }

  private static String snippet() throws IOException {
    Matcher block = JAVA_BLOCK.matcher(Files.readString(Path.of("../../README.md")));
    assertTrue(block.find(), "the README has no Java block");
    String printing =
        block
            .group(1)
            .replaceAll("(?m)^import .*$", "")
            .replaceFirst(
                "(?s)(float\\[] vectors =.*?;)",
                "$1 for (float value : vectors) System.out.println(\"= \" + value);");
    assertTrue(printing.contains("println"), "the block doesn't declare float[] vectors");
    return printing;
  }

  @Test
  void theFirstSnippetGivesTheVectorsOfSentenceTransformers(@TempDir Path folder) throws Exception {
    List<String[]> ids = new ArrayList<>();
    List<String> vectors = new ArrayList<>();
    for (String line :
        Files.readAllLines(Path.of(ReadmeTest.class.getResource("sentence-vectors.tsv").toURI()))) {
      if (!line.startsWith("#")) {
        String[] fields = line.split("\t", -1);
        ids.add(fields[1].split(" ", -1));
        vectors.addAll(List.of(fields[2].split(" ", -1)));
      }
    }
    int length = ids.stream().mapToInt(row -> row.length).max().orElseThrow();
    List<String> tokens = new ArrayList<>();
    List<String> mask = new ArrayList<>();
    for (String[] row : ids) {
      for (int i = 0; i < length; i++) {
        tokens.add(i < row.length ? row[i] : "0");
        mask.add(i < row.length ? "1" : "0");
      }
    }

    Path source =
        Files.writeString(
            folder.resolve("Snippet.java"), program(ids.size(), length, tokens, mask));
    assertEquals(
        0,
        ToolProvider.getSystemJavaCompiler()
            .run(null, null, null, "-encoding", "UTF-8", source.toString()));
    Files.createSymbolicLink(folder.resolve("model.onnx"), miniLm());
    String output =
        new ChildJvm(folder).classPath(entries -> entries.add(folder.toString())).run(0, "Snippet");

    assertArrayEquals(
        vectors.stream().mapToDouble(Double::parseDouble).toArray(),
        output
            .lines()
            .filter(line -> line.startsWith("= "))
            .mapToDouble(line -> Double.parseDouble(line.substring(2)))
            .toArray(),
        1e-5);
  }
}
