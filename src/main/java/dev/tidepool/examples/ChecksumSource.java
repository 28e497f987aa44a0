package dev.tidepool.examples;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskSource;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Hashes every regular file under a folder: a {@link TaskSource} to copy. It reads only as far into
 * the tree as the loader asks, so memory does not grow with the number of files. Symbolic links
 * within the tree are not followed. The loader's thread makes every call, so nothing here is
 * locked.
 */
public final class ChecksumSource implements TaskSource<ChecksumSource.HashFile> {
  /** Where the results go. */
  public interface Listener {
    void hashed(Path file, String sha256);

    void unreadable(Path path, Throwable cause);
  }

  /** The work for one file, which keeps its result for {@link #finished}. */
  public static final class HashFile implements ITask {
    private final Path file;
    private String sha256 = "";

    HashFile(Path file) {
      this.file = file;
    }

    @Override
    public void executeTask() throws Exception {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      try (InputStream in = new DigestInputStream(Files.newInputStream(file), digest)) {
        in.transferTo(OutputStream.nullOutputStream());
      }
      sha256 = HexFormat.of().formatHex(digest.digest());
    }
  }

  private record Folder(Path path, DirectoryStream<Path> stream, Iterator<Path> entries) {}

  private final Deque<Folder> open = new ArrayDeque<>();
  private final Listener listener;

  public ChecksumSource(Path root, Listener listener) throws IOException {
    this.listener = listener;
    enter(root);
  }

  @Override
  public List<HashFile> load(int max) throws IOException {
    List<HashFile> tasks = new ArrayList<>();
    while (tasks.size() < max && !open.isEmpty()) {
      Folder folder = open.element();
      Path entry = folder.path;
      // Files.walk would end the whole walk at the first folder that it cannot read.
      try {
        if (!folder.entries.hasNext()) {
          open.pop().stream.close();
          continue;
        }
        entry = folder.entries.next();
        var attributes =
            Files.readAttributes(entry, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
        if (attributes.isDirectory()) {
          enter(entry);
        } else if (attributes.isRegularFile()) {
          tasks.add(new HashFile(entry));
        }
      } catch (DirectoryIteratorException brokenFolder) {
        listener.unreadable(entry, brokenFolder);
        folder.stream.close();
      } catch (IOException failure) {
        listener.unreadable(entry, failure);
      }
    }
    return tasks;
  }

  private void enter(Path folder) throws IOException {
    @SuppressWarnings("StreamResourceLeak") // Closed when read to its end, or by close().
    DirectoryStream<Path> stream = Files.newDirectoryStream(folder);
    open.push(new Folder(folder, stream, stream.iterator()));
  }

  @Override
  public boolean isExhausted() {
    return open.isEmpty();
  }

  @Override
  public void finished(HashFile task, @Nullable Throwable failure) {
    if (failure == null) {
      listener.hashed(task.file, task.sha256);
    } else {
      listener.unreadable(task.file, failure);
    }
  }

  @Override
  public void close() throws IOException {
    while (!open.isEmpty()) {
      open.pop().stream.close();
    }
  }
}
