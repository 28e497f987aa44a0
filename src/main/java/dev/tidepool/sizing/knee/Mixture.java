package dev.tidepool.sizing.knee;

/** The mean and variance of weighted values, each of which may be uncertain. */
final class Mixture {
  /** The weight of an empty one, so that its mean is 0 and not undefined. */
  private static final double NEXT_TO_NOTHING = 1e-100;

  double weight = NEXT_TO_NOTHING;
  private double sum;
  private double squares;

  void add(double chance, double mean, double variance) {
    weight += chance;
    sum += chance * mean;
    squares += chance * (variance + mean * mean);
  }

  /** Adds a distribution as a noisy measurement leaves it, weighted by how well it foresaw that. */
  void addUpdated(double chance, double mean, double variance, double seen, double noise) {
    double precision = 1 / (variance + noise);
    // Student's density with 15 degrees of freedom, which forgives an outlier.
    double miss = 1 + (seen - mean) * (seen - mean) * precision * (1.0 / 15);
    double fourth = miss * miss * miss * miss;
    double density = 0.392 * Math.sqrt(precision) / (fourth * fourth);
    add(
        chance * density,
        mean + (seen - mean) * variance * precision,
        variance * noise * precision);
  }

  void add(Mixture other) {
    weight += other.weight;
    sum += other.sum;
    squares += other.squares;
  }

  void clear() {
    weight = NEXT_TO_NOTHING;
    sum = 0;
    squares = 0;
  }

  /** A copy to which one value has been added. */
  Mixture with(double chance, double value) {
    Mixture copy = new Mixture();
    copy.add(weight, mean(), variance());
    copy.add(chance, value, 0);
    return copy;
  }

  void scale(double factor) {
    weight *= factor;
    sum *= factor;
    squares *= factor;
  }

  double mean() {
    return sum / weight;
  }

  double variance() {
    return Math.max(0, squares / weight - mean() * mean());
  }
}
