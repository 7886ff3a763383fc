package dev.freshet.jobs.continuous;

import dev.freshet.jobs.session.LakeTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/**
 * A view's retained checkpoints, at {@code <root>/<view's UUID>/<plan's
 * fingerprint>/<job>/chk-<n>}. So a plan never meets the state of another.
 */
@Internal
public record Checkpoints(Path viewDirectory) {
  private static final Pattern CHECKPOINT = Pattern.compile("chk-(\\d+)");

  /** Without {@code execution.checkpointing.dir}, they are kept inside the view's table. */
  public static Checkpoints of(LakeTable view, Configuration config) {
    return new Checkpoints(
        new Path(
            config
                .getOptional(CheckpointingOptions.CHECKPOINTS_DIRECTORY)
                .orElse(view.table().location() + "/checkpoints"),
            view.uuid()));
  }

  String directory(String fingerprint) {
    Path directory = new Path(viewDirectory, fingerprint);
    return directory.toUri().getScheme() == null ? "file:" + directory : directory.toString();
  }

  /** A restored job goes on counting from its checkpoint, so the highest number is the newest. */
  Optional<String> newest(String fingerprint) {
    Optional<String> newest = Optional.empty();
    long highest = -1;
    try {
      FileSystem files = viewDirectory.getFileSystem();
      for (FileStatus job : list(files, new Path(viewDirectory, fingerprint))) {
        for (FileStatus entry : list(files, job.getPath())) {
          Matcher name = CHECKPOINT.matcher(entry.getPath().getName());
          if (name.matches()
              && Long.parseLong(name.group(1)) > highest
              && files.exists(new Path(entry.getPath(), "_metadata"))) {
            highest = Long.parseLong(name.group(1));
            newest = Optional.of(entry.getPath().toString());
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return newest;
  }

  private static FileStatus[] list(FileSystem files, Path directory) throws IOException {
    return files.exists(directory)
        ? Objects.requireNonNullElse(files.listStatus(directory), new FileStatus[0])
        : new FileStatus[0];
  }

  public void delete() {
    try {
      viewDirectory.getFileSystem().delete(viewDirectory, true);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
