// Prints a model's answer for each sample of a data set, with tabs between: the id, and then the likeliest class with
// its probability, or the predicted numbers.
//
//   predict MODEL DATASET

#include <convoy/api.h>

#include <algorithm>
#include <iostream>

namespace {

void print_answers(convoy::api::Model& model, convoy::api::Dataset& data) {
  const std::vector<std::string>& classes = model.description().classes;
  const std::vector<float> predictions = model.predict(data);
  for (int64_t index = 0; index < data.size(); ++index) {
    const auto row = std::span(predictions).subspan(index * model.outputs(), model.outputs());
    std::cout << data.read(index).id;
    if (classes.empty()) {
      for (const float number : row) std::cout << '\t' << number;
    } else {
      const auto best = std::max_element(row.begin(), row.end());
      std::cout << '\t' << classes[best - row.begin()] << '\t' << *best;
    }
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: predict MODEL DATASET\n";
    return 2;
  }
  try {
    convoy::api::Model model(argv[1]);
    convoy::api::Dataset data(argv[2]);
    print_answers(model, data);
  } catch (const convoy::api::Error& error) {
    std::cerr << "predict: " << error.what() << '\n';
    if (!error.hint().empty()) std::cerr << "  hint: " << error.hint() << '\n';
    return 1;
  }
}
