package dev.tidepool.sizing;

/** The learnt limit, kept within the pool's bounds, and why it last moved. */
final class Limit {
  private int min = 1;
  private int max = 1;
  private int value = 1;
  private String reason = "";

  int get() {
    return value;
  }

  int max() {
    return max;
  }

  String reason() {
    return reason;
  }

  void set(int wanted, String why) {
    value = clamp(wanted);
    reason = why;
  }

  void setBounds(int min, int max) {
    this.min = min;
    this.max = max;
    value = clamp(value);
  }

  int clamp(int wanted) {
    return Math.max(min, Math.min(max, wanted));
  }
}
