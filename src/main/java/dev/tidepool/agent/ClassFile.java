package dev.tidepool.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads from a class file where it creates its lambdas and anonymous classes, which reflection does
 * not tell. The layout is that of chapter 4 of the JVM's specification. A bytecode library would
 * clash with the application's own, and refuses classes that are newer than itself.
 */
final class ClassFile {
  /**
   * One lambda or anonymous class in the source.
   *
   * @param method the compiled method that creates it
   * @param signature a lambda's captured types and interface, as a method descriptor; or the
   *     internal name of the anonymous class
   * @param body the method that a lambda runs; empty for a class
   * @param isStored whether it goes to a variable or field, and not straight into a call
   */
  record Creation(String method, int line, String signature, String body, boolean isStored) {
    String sourceMethod() {
      return Names.sourceMethod(method);
    }

    /** Creations of one kind are numbered together. Other lambdas then leave the numbers alone. */
    private String kind() {
      String type = signature.substring(signature.indexOf(')') + 1);
      return body.isEmpty() || WORK.contains(type) ? "work" : type;
    }
  }

  private record Method(String name, String descriptor, int code) {}

  private static final Set<String> WORK =
      Set.of(
          "Ljava/util/concurrent/Callable;",
          "Ljava/lang/Runnable;",
          "Ljava/util/function/Supplier;",
          "Lkotlin/jvm/functions/Function0;");

  // Tags of constants, and opcodes.
  private static final int UTF8 = 1;
  private static final int CLASS = 7;
  private static final int METHOD_HANDLE = 15;
  private static final int INVOKE_DYNAMIC = 18;
  private static final int INVOKEDYNAMIC = 0xba;
  private static final int NEW = 0xbb;
  private static final int DUP = 0x59;

  /** Those that write a reference to a variable or field. */
  private static final Set<Integer> STORES = Set.of(0x3a, 0x4b, 0x4c, 0x4d, 0x4e, 0xb3, 0xb5);

  /** In the order of the source. */
  final List<Creation> creations = new ArrayList<>();

  /** Such as {@code Orders.java}; empty if the class was compiled without it. */
  String sourceFile = "";

  private final ByteBuffer bytes;
  private final List<Method> methods = new ArrayList<>();

  /** Where each constant begins, after its tag; 0 for none. */
  private final int[] constants;

  /** For each bootstrap method, the name of the lambda's body; empty if it makes no lambda. */
  private final List<String> bodies = new ArrayList<>();

  /** Null for a class that has no file, or one that is laid out in some newer way. */
  static @Nullable ClassFile of(Class<?> type) {
    try (InputStream file =
        type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
      return file == null ? null : new ClassFile(ByteBuffer.wrap(file.readAllBytes()));
    } catch (IOException | RuntimeException unreadable) {
      return null;
    }
  }

  private ClassFile(ByteBuffer bytes) {
    this.bytes = bytes;
    constants = new int[u2(8)];
    int at = readConstants() + 6;
    at += 2 + 2 * u2(at);
    at = readMembers(readMembers(at, new ArrayList<>()), methods);
    int source = attribute(at, "SourceFile");
    sourceFile = source < 0 ? "" : text(u2(source));
    readBodies(attribute(at, "BootstrapMethods"));
    methods.stream().filter(method -> method.code >= 0).forEach(this::readCreations);
    creations.sort(Comparator.comparingInt(Creation::line));
  }

  private int readConstants() {
    int at = 10;
    for (int i = 1; i < constants.length; i++) {
      int tag = bytes.get(at++);
      constants[i] = at;
      at +=
          switch (tag) {
            case UTF8 -> 2 + u2(at);
            case CLASS, 8, 16, 19, 20 -> 2;
            case METHOD_HANDLE -> 3;
            case 3, 4, 9, 10, 11, 12, 17, INVOKE_DYNAMIC -> 4;
            case 5, 6 -> 8;
            default -> throw new IllegalArgumentException("a constant has the tag " + tag);
          };
      // A long or a double takes two numbers.
      i += tag == 5 || tag == 6 ? 1 : 0;
    }
    return at;
  }

  private int readMembers(int start, List<Method> members) {
    int at = start + 2;
    for (int left = u2(start); left > 0; left--) {
      members.add(new Method(text(u2(at + 2)), text(u2(at + 4)), attribute(at + 6, "Code")));
      int attributes = u2(at + 6);
      for (at += 8; attributes > 0; attributes--) {
        at += 6 + bytes.getInt(at + 2);
      }
    }
    return at;
  }

  /** Where the content of the attribute begins, among those counted at {@code start}; or -1. */
  private int attribute(int start, String name) {
    for (int left = u2(start), at = start + 2; left > 0; left--, at += 6 + bytes.getInt(at + 2)) {
      if (text(u2(at)).equals(name)) {
        return at + 6;
      }
    }
    return -1;
  }

  private void readBodies(int start) {
    int at = start + 2;
    for (int left = start < 0 ? 0 : u2(start); left > 0; left--, at += 4 + 2 * u2(at + 2)) {
      // A lambda's second argument is a handle of its body.
      boolean isLambda = u2(at + 2) >= 3 && hasTag(u2(at + 6), METHOD_HANDLE);
      int method = isLambda ? constants[u2(constants[u2(at + 6)] + 1)] : 0;
      bodies.add(isLambda ? text(u2(constants[u2(method + 2)])) : "");
    }
  }

  /** The two instructions have bytes that others hardly ever do, so it need not decode the rest. */
  private void readCreations(Method method) {
    int code = method.code + 8;
    int end = code + bytes.getInt(method.code + 4);
    TreeMap<Integer, Integer> lines = new TreeMap<>();
    lines.put(0, 0);
    int table = attribute(end + 2 + 8 * u2(end), "LineNumberTable");
    for (int i = 0; table >= 0 && i < u2(table); i++) {
      lines.put(u2(table + 2 + 4 * i), u2(table + 4 + 4 * i));
    }
    for (int at = code; at + 5 < end; at++) {
      int constant = u2(at + 1);
      String signature = "";
      String body = "";
      if (u1(at) == INVOKEDYNAMIC && u2(at + 3) == 0 && hasTag(constant, INVOKE_DYNAMIC)) {
        body = bodies.get(u2(constants[constant]));
        signature = body.isEmpty() ? "" : text(u2(constants[u2(constants[constant] + 2)] + 2));
      } else if (u1(at) == NEW && u1(at + 3) == DUP && hasTag(constant, CLASS)) {
        signature = text(u2(constants[constant])).replaceAll("^(?!.*\\$[0-9]+$).*", "");
      }
      if (!signature.isEmpty()) {
        int line = lines.floorEntry(at - code).getValue();
        creations.add(
            new Creation(method.name, line, signature, body, STORES.contains(u1(at + 5))));
      }
    }
  }

  /** Its place among the creations of its kind in its method, from 1. */
  int numberOf(Creation creation) {
    return 1
        + (int)
            creations.subList(0, creations.indexOf(creation)).stream()
                .filter(other -> other.sourceMethod().equals(creation.sourceMethod()))
                .filter(other -> other.kind().equals(creation.kind()))
                .count();
  }

  /** The descriptors of the parameters of the method in which it was written, as one text. */
  String parametersAround(Creation creation) {
    return methods.stream()
        .filter(method -> method.name.equals(creation.sourceMethod()))
        .map(method -> method.descriptor.substring(0, method.descriptor.indexOf(')')))
        .collect(Collectors.joining());
  }

  private boolean hasTag(int constant, int tag) {
    return constant < constants.length
        && constants[constant] > 0
        && bytes.get(constants[constant] - 1) == tag;
  }

  private String text(int constant) {
    return UTF_8.decode(bytes.slice(constants[constant] + 2, u2(constants[constant]))).toString();
  }

  private int u1(int at) {
    return Byte.toUnsignedInt(bytes.get(at));
  }

  private int u2(int at) {
    return bytes.getChar(at);
  }
}
