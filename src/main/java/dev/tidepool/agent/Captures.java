package dev.tidepool.agent;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the user's own code in a callable, by what that has captured. It looks through the user's
 * helpers, such as {@code blocking(c) -> executeBlocking(() -> c.call())}, and through the objects
 * of RxJava, Mutiny and Kotlin's coroutines.
 */
final class Captures {
  private enum Role {
    /** Of a library that only passes on the code that it is given. */
    ADAPTER,
    /** Of the JDK, Netty or Vert.x's core, or something that runs code: never looked into. */
    OPAQUE,
    CODE
  }

  /** A class's role, and the fields that may lead to the user's code, likeliest first. */
  private record Shape(Role role, List<Field> leads) {}

  private static final Pattern ADAPTERS =
      Pattern.compile(
          "(io\\.reactivex|io\\.smallrye\\.mutiny|kotlinx?|reactor|io\\.vertx\\.(rxjava3?|reactivex|rx|mutiny|kotlin|lang))\\..*");
  private static final Pattern RUNTIME =
      Pattern.compile("(io\\.vertx\\.core|io\\.netty|java|jdk|sun)\\..*");

  // In a chain of operators, the work is upstream. Downstream are those that wait for it.
  private static final Pattern UPSTREAM = Pattern.compile("source|upstream|continuation");
  private static final Pattern DOWNSTREAM = Pattern.compile("downstream|subscriber|observer");

  /** A lambda that captures one of these has a callback or a rule, and does the work itself. */
  private static final Pattern NO_WORK =
      Pattern.compile("java\\.util\\.(Comparator|function\\..*(Consumer|Predicate))");

  private static final Set<Class<?>> WORK = Set.of(Callable.class, Runnable.class, Supplier.class);

  /** It runs for every call, so it gives up after so many objects. */
  private static final int MOST_VISITED = 48;

  private static final ClassValue<Shape> SHAPES =
      new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
          try {
            return shapeOf(type);
          } catch (LinkageError usesMissingClass) {
            return new Shape(Role.OPAQUE, List.of());
          }
        }
      };

  /** The objects that lead further. Those of a chain of operators point at each other. */
  private final Set<Object> visited = Collections.newSetFromMap(new IdentityHashMap<>(8));

  private Captures() {}

  /** The class of the innermost code of the user's; null if there is none to be seen. */
  static @Nullable Class<?> codeIn(Object callable) {
    Shape shape = SHAPES.get(callable.getClass());
    return shape.role == Role.CODE && shape.leads.isEmpty()
        ? callable.getClass()
        : new Captures().search(callable, true);
  }

  static boolean isPlumbing(String className) {
    return RUNTIME.matcher(className).matches() || ADAPTERS.matcher(className).matches();
  }

  private @Nullable Class<?> search(Object object, boolean mayBeCode) {
    Shape shape = SHAPES.get(object.getClass());
    if ((shape.role == Role.CODE && !mayBeCode)
        || shape.role == Role.OPAQUE
        || visited.size() == MOST_VISITED
        || !visited.add(object)) {
      return null;
    }
    for (int i = 0; i < shape.leads.size(); i++) {
      Field field = shape.leads.get(i);
      Object value = VertxTasks.read(field, object);
      Class<?> code = value == null ? null : search(value, field.getType().isInterface());
      if (code != null) {
        return code;
      }
    }
    return shape.role == Role.CODE ? object.getClass() : null;
  }

  private static Shape shapeOf(Class<?> type) {
    List<Field> leads = new ArrayList<>();
    if (RUNTIME.matcher(type.getName()).matches()
        || Executor.class.isAssignableFrom(type)
        || type.isArray()) {
      return new Shape(Role.OPAQUE, leads);
    } else if (!ADAPTERS.matcher(type.getName()).matches()) {
      declaredBy(type).stream()
          .filter(field -> holdsWork(type, field) && field.trySetAccessible())
          .forEach(leads::add);
      return new Shape(Role.CODE, leads);
    }
    for (Class<?> each = type;
        ADAPTERS.matcher(each.getName()).matches();
        each = each.getSuperclass()) {
      declaredBy(each).stream()
          .filter(field -> !field.getType().isPrimitive() && field.trySetAccessible())
          .forEach(leads::add);
    }
    leads.sort(
        Comparator.comparing((Field field) -> !UPSTREAM.matcher(field.getName()).matches())
            .thenComparing(field -> DOWNSTREAM.matcher(field.getName()).matches())
            .thenComparing(field -> !isFunction(field.getType())));
    return new Shape(Role.ADAPTER, leads);
  }

  /** Whether code that has this field is a wrapper around the function in it. */
  private static boolean holdsWork(Class<?> code, Field field) {
    Class<?> type = field.getType();
    if (!code.isHidden() && !code.isAnonymousClass()) {
      return WORK.contains(type);
    }
    return isFunction(type)
        && !NO_WORK.matcher(type.getName()).matches()
        && CallSite.OF_CLASS.get(code).mayHaveParameter(type);
  }

  private static boolean isFunction(Class<?> type) {
    return type.isInterface()
        && Arrays.stream(type.getMethods())
                .filter(method -> Modifier.isAbstract(method.getModifiers()))
                .count()
            == 1;
  }

  /** The fields of each instance, which in a lambda hold what it has captured. */
  static List<Field> declaredBy(Class<?> type) {
    return Arrays.stream(type.getDeclaredFields())
        .filter(field -> !Modifier.isStatic(field.getModifiers()))
        .toList();
  }
}
