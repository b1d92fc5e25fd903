#pragma once

namespace tenon::cuda {

/// NVIDIA's libraries take themselves apart when the process exits, under any thread that is still inside
/// them. So an exit first waits for the calls in progress, briefly, and later ones are refused.
class ExitGate {
 public:
  ExitGate();
  ~ExitGate();
  ExitGate(const ExitGate&) = delete;
  ExitGate& operator=(const ExitGate&) = delete;

  bool is_open() const { return is_open_; }

  /// Puts the wait before the destructors that the libraries have registered so far, which they do lazily.
  static void move_to_front();

 private:
  bool is_open_;
};

}  // namespace tenon::cuda
