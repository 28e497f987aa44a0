package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A binary min-heap whose nodes know their place, so that any of them can move or leave without a
 * search. A node is in at most one heap at a time.
 */
final class Heap<T extends Heap.Node> {
  /** The key of an empty heap; as a time, never. */
  static final long NEVER = Long.MAX_VALUE;

  /** What a heap holds. */
  public abstract static class Node {
    int heapIndex;
  }

  private @Nullable Node[] nodes = new Node[4];

  /** Each node's key, and after it the key that breaks ties. */
  private long[] keys = new long[8];

  private int size;

  int size() {
    return size;
  }

  long firstKey() {
    return size == 0 ? NEVER : keys[0];
  }

  /** Whether its first node comes before that of the other. Neither may be empty. */
  boolean precedes(Heap<?> other) {
    return compare(0, other.keys[0], other.keys[1]) < 0;
  }

  /** Index 0 is the first node; the others are in no order. */
  @SuppressWarnings("unchecked") // Only a T is ever stored.
  T get(int index) {
    return (T) requireNonNull(nodes[index]);
  }

  /** Adds or moves the node. */
  void set(T node, long key, long tie) {
    if (!contains(node)) {
      if (size == nodes.length) {
        keys = Arrays.copyOf(keys, 4 * size);
        nodes = Arrays.copyOf(nodes, 2 * size);
      }
      node.heapIndex = size++;
    }
    sift(node, key, tie, node.heapIndex);
  }

  void remove(T node) {
    if (contains(node)) {
      Node last = get(--size);
      nodes[size] = null;
      if (last != node) {
        sift(last, keys[2 * size], keys[2 * size + 1], node.heapIndex);
      }
    }
  }

  /** Gives back the memory that many nodes took. */
  void trim() {
    nodes = Arrays.copyOf(nodes, Math.max(4, size));
    keys = Arrays.copyOf(keys, 2 * nodes.length);
  }

  private boolean contains(Node node) {
    return node.heapIndex < size && nodes[node.heapIndex] == node;
  }

  /** Moves the hole at {@code index} up or down to where these keys belong, and fills it. */
  private void sift(Node node, long key, long tie, int index) {
    while (index > 0 && compare((index - 1) / 2, key, tie) > 0) {
      index = moveInto(index, (index - 1) / 2);
    }
    for (int child = 2 * index + 1; child < size; child = 2 * index + 1) {
      child +=
          child + 1 < size && compare(child + 1, keys[2 * child], keys[2 * child + 1]) < 0 ? 1 : 0;
      if (compare(child, key, tie) >= 0) {
        break;
      }
      index = moveInto(index, child);
    }
    put(index, node, key, tie);
  }

  private int compare(int index, long key, long tie) {
    long own = keys[2 * index];
    return own != key ? Long.compare(own, key) : Long.compare(keys[2 * index + 1], tie);
  }

  private int moveInto(int hole, int from) {
    put(hole, get(from), keys[2 * from], keys[2 * from + 1]);
    return from;
  }

  private void put(int index, Node node, long key, long tie) {
    if (nodes[index] != node) {
      // Storing a reference costs a barrier, and mostly a node only gets new keys.
      nodes[index] = node;
    }
    keys[2 * index] = key;
    keys[2 * index + 1] = tie;
    node.heapIndex = index;
  }
}
