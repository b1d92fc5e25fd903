// Classifies two rows of 20 features with a model from x float32 [batch, 20] to y float32 [batch, classes].

#include <tenon/tenon.h>

#include <iostream>
#include <numeric>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: classify MODEL.onnx\n";
    return 2;
  }
  std::vector<float> features(std::size_t{2} * 20);
  std::iota(features.begin(), features.end(), -20.0F);

  try {
    tenon::Environment env({.memory_limit = 64 << 20});
    const tenon::Model model = env.load(argv[1]);
    {
      tenon::Scope request = env.new_scope("request");
      const tenon::Tensor scores = model.run(request, {{"x", request.tensor(features, {2, 20})}}).tensor("y");
      for (const std::int64_t best : request.ops().arg_max(scores).to_vector<std::int64_t>()) {
        std::cout << "class " << best << '\n';
      }
    }  // Everything made in the request is freed here.
    std::cout << env.dump() << '\n';
  } catch (const tenon::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
