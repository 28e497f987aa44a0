package dev.tidepool.agent;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.util.CurrentTask;
import dev.tidepool.verticle.Home;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A piece of code that is sent to a worker pool, and its name. A lambda is named after the method
 * in which it was written, and numbered if that has several. Safe on any thread.
 *
 * <p>A lambda's class tells only what it captures and implements, and its source may have several
 * like that. A stack then tells which: that of the sender or, failing that, of a thread that is
 * running it. Until then it has the name of its class.
 */
final class CallSite {
  /**
   * @param line such as {@code Orders.java:42}
   */
  record Name(String type, @Nullable String line) {}

  private static final int MOST_SENDERS = 16;
  private static final long LONGEST_BETWEEN_LOOKS_MS = 60_000;

  /** The site of each class of code. */
  static final ClassValue<CallSite> OF_CLASS =
      new ClassValue<>() {
        @Override
        protected CallSite computeValue(Class<?> code) {
          return new CallSite(code);
        }
      };

  private static final ClassValue<Optional<ClassFile>> FILES =
      new ClassValue<>() {
        @Override
        protected Optional<ClassFile> computeValue(Class<?> type) {
          return Optional.ofNullable(ClassFile.of(type));
        }
      };

  /** The class in whose source it was written; null if it is no lambda or anonymous class. */
  private final @Nullable Class<?> host;

  /** The places in that source that it may be. */
  private final List<ClassFile.Creation> candidates;

  private final AtomicInteger sendersSeen = new AtomicInteger();
  private final AtomicLong nextLookAt = new AtomicLong(System.nanoTime());
  private volatile long betweenLooksMs = 1;
  private volatile Name name;
  private volatile boolean isSure;

  CallSite(String type, @Nullable String line) {
    host = null;
    candidates = List.of();
    name = new Name(Names.fit(type), line);
    isSure = true;
  }

  private CallSite(Class<?> code) {
    host = hostOf(code);
    String signature = signatureOf(code);
    candidates =
        file().stream()
            .flatMap(file -> file.creations.stream())
            .filter(creation -> creation.signature().equals(signature))
            .toList();
    isSure = host == null || candidates.size() == 1;
    name =
        candidates.size() == 1
            ? nameOf(candidates.get(0))
            : new Name(
                Names.fit(host == null ? Names.withoutPackage(code.getName()) : ownerOf(host)),
                null);
  }

  private static @Nullable Class<?> hostOf(Class<?> code) {
    try {
      int lambda = code.getName().indexOf("$$Lambda");
      return lambda >= 0
          ? Class.forName(code.getName().substring(0, lambda), false, code.getClassLoader())
          : code.isAnonymousClass() ? code.getEnclosingClass() : null;
    } catch (ClassNotFoundException | LinkageError generated) {
      return null;
    }
  }

  private static String signatureOf(Class<?> code) {
    if (!code.isHidden() || code.getInterfaces().length == 0) {
      return code.getName().replace('.', '/');
    }
    List<Class<?>> captured =
        Captures.declaredBy(code).stream()
            .sorted(
                Comparator.comparingInt((Field field) -> field.getName().length())
                    .thenComparing(Field::getName))
            .<Class<?>>map(Field::getType)
            .toList();
    return MethodType.methodType(code.getInterfaces()[0], captured).toMethodDescriptorString();
  }

  private Optional<ClassFile> file() {
    return host == null ? Optional.empty() : FILES.get(host);
  }

  /** An anonymous class goes by the place where it was written, since its number would change. */
  private static String ownerOf(Class<?> type) {
    return OF_CLASS.get(type).name.type;
  }

  private Name nameOf(ClassFile.Creation creation) {
    ClassFile file = file().orElseThrow();
    int number = file.numberOf(creation);
    return nameOf(
        creation.sourceMethod() + (number > 1 ? "." + number : ""),
        file.sourceFile,
        creation.line());
  }

  private Name nameOf(String method, @Nullable String sourceFile, int line) {
    // The body of a Kotlin coroutine has this name, which says nothing.
    String inOwner = ("." + method).replace(".invokeSuspend", "");
    return new Name(Names.fit(ownerOf(requireNonNull(host)) + inOwner), lineOf(sourceFile, line));
  }

  static @Nullable String lineOf(@Nullable String sourceFile, int line) {
    return sourceFile == null || sourceFile.isEmpty() || line <= 0 ? null : sourceFile + ":" + line;
  }

  Name name() {
    return name;
  }

  /** A stack costs microseconds, so one that has not told is not asked for again and again. */
  boolean wantsSender() {
    return !isSure && sendersSeen.get() < MOST_SENDERS;
  }

  /** Whether it was written in a method that is given a value of this type, as a helper is. */
  boolean mayHaveParameter(Class<?> type) {
    return candidates.stream()
        .anyMatch(
            creation ->
                file().orElseThrow().parametersAround(creation).contains(type.descriptorString()));
  }

  /** Learns from the stack of a thread that sends this code. */
  void sentFrom(StackTraceElement[] stack) {
    sendersSeen.incrementAndGet();
    for (StackTraceElement frame : stack) {
      if (isSure || host == null || !frame.getClassName().equals(host.getName())) {
        continue;
      } else if (candidates.isEmpty()) {
        settle(
            nameOf(
                Names.sourceMethod(frame.getMethodName()),
                frame.getFileName(),
                frame.getLineNumber()));
        return;
      }
      List<ClassFile.Creation> before =
          candidates.stream()
              .filter(creation -> creation.method().equals(frame.getMethodName()))
              .filter(creation -> creation.line() <= frame.getLineNumber())
              .toList();
      if (!before.isEmpty()) {
        ClassFile.Creation last = before.get(before.size() - 1);
        // One in a variable may be sent much later, so then the nearest need not be the one.
        if (before.subList(0, before.size() - 1).stream()
            .allMatch(other -> other.line() < last.line() && !other.isStored())) {
          settle(nameOf(last));
        }
        return;
      }
    }
  }

  /** Called on the thread that is about to run this code. The look comes from that event loop. */
  void started(Home home) {
    long due = nextLookAt.get();
    if (isSure || System.nanoTime() - due < 0) {
      return;
    }
    // Code that is always gone within a millisecond is never seen, so looks become rare.
    long betweenMs = Math.min(LONGEST_BETWEEN_LOOKS_MS, 2 * betweenLooksMs);
    if (nextLookAt.compareAndSet(due, System.nanoTime() + MILLISECONDS.toNanos(betweenMs))) {
      betweenLooksMs = betweenMs;
      Thread thread = Thread.currentThread();
      Supplier<?> worker = requireNonNull(CurrentTask.OF_THREAD.get());
      Object call = worker.get();
      lookAfter(1, home, thread, () -> requireNonNull(call).equals(worker.get()));
    }
  }

  /** Again and again while the call runs, since its thread may not have reached the code yet. */
  private void lookAfter(long millis, Home home, Thread thread, BooleanSupplier stillRuns) {
    home.after(
        millis,
        () -> {
          StackTraceElement[] stack = thread.getStackTrace();
          if (stillRuns.getAsBoolean()) {
            runningAt(stack);
            if (!isSure && millis < LONGEST_BETWEEN_LOOKS_MS) {
              lookAfter(2 * millis, home, thread, stillRuns);
            }
          }
        });
  }

  /** The outermost body on the stack is this code's, since any others were called by it. */
  private void runningAt(StackTraceElement[] stack) {
    for (int i = stack.length - 1; i >= 0 && !isSure; i--) {
      StackTraceElement frame = stack[i];
      boolean isOfHost = frame.getClassName().equals(requireNonNull(host).getName());
      candidates.stream()
          .filter(creation -> creation.body().equals(frame.getMethodName()))
          // A method reference may run a method of any class.
          .filter(creation -> isOfHost || !creation.body().contains("lambda$"))
          .filter(creation -> !Captures.isPlumbing(frame.getClassName()))
          .findFirst()
          .ifPresent(creation -> settle(nameOf(creation)));
    }
  }

  private void settle(Name known) {
    name = known;
    isSure = true;
  }
}
