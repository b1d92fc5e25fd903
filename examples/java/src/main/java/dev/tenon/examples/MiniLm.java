package dev.tenon.examples;

import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The files of all-MiniLM-L6-v2, and its tokenizer. */
final class MiniLm {
  static final HubModel FILES =
      new HubModel(
          "Xenova/all-MiniLM-L6-v2",
          "751bff37182d3f1213fa05d7196b954e230abad9",
          Map.of(
              "onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
              "tokenizer.json",
                  "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"));

  /** Where sentence-transformers cuts a text off for this model. */
  private static final int MAX_TOKENS = 256;

  private final Path folder;
  private final HuggingFaceTokenizer tokenizer;

  /** The tokenizer lasts as long as {@code scope}. */
  MiniLm(Scope scope, Path folder) throws IOException {
    // DJL, which wraps the tokenizer, would otherwise report its use over the network.
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    this.folder = folder;
    tokenizer =
        scope.attach(
            HuggingFaceTokenizer.builder()
                .optTokenizerPath(folder.resolve("tokenizer.json"))
                .optPadding(false)
                .optTruncation(true)
                .optMaxLength(MAX_TOKENS)
                .build());
  }

  Path file() {
    Path nested = folder.resolve("onnx/model.onnx");
    return Files.exists(nested) ? nested : folder.resolve("model.onnx");
  }

  /** Returns the model's inputs for these texts. */
  Map<String, Tensor> tokenize(Scope scope, List<String> texts) {
    long[][] ids =
        texts.stream().map(tokenizer::encode).map(Encoding::getIds).toArray(long[][]::new);
    Tensor mask = scope.mask(ids);
    return Map.of(
        "input_ids", scope.padded(ids, 0),
        "token_type_ids", scope.tensor(new long[(int) mask.size()], mask.shape()),
        "attention_mask", mask);
  }
}
