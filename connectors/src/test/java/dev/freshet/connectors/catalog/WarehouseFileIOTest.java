package dev.freshet.connectors.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.PositionOutputStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WarehouseFileIOTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"file://%s/new/a", "file:%s/k=a%%2Fb+c/d e#f?g", "file://%s//a", "%s/a"})
  void aLocationIsTheFileThatHadoopTakesItFor(String pattern) throws IOException {
    String location = pattern.formatted(folder);
    try (WarehouseFileIO own = new WarehouseFileIO();
        HadoopFileIO hadoop = new HadoopFileIO(new Configuration(false))) {
      own.setConf(new Configuration(false));
      try (PositionOutputStream out = own.newOutputFile(location).create()) {
        out.write(1);
        out.write(new byte[] {2, 3});
        assertThat(out.getPos()).isEqualTo(3);
      }
      try (InputStream theirs = hadoop.newInputFile(location).newStream();
          InputStream ours = own.newInputFile(location).newStream()) {
        assertThat(theirs.readAllBytes()).containsExactly(1, 2, 3).isEqualTo(ours.readAllBytes());
      }
      assertThat(RemoteTables.isLocal(own.newInputFile(location))).isTrue();
      assertThatThrownBy(own.newOutputFile(location)::create)
          .isInstanceOf(AlreadyExistsException.class);

      own.deleteFile(location);
      assertThat(hadoop.newInputFile(location).exists()).isFalse();
      assertThatThrownBy(own.newInputFile(location)::getLength)
          .isInstanceOf(NotFoundException.class);
    }
  }
}
