package dev.freshet.connectors.encode;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import java.io.IOException;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;

/**
 * Compresses each page in one call. Parquet's own compressor opens a stream for each page, which
 * sets up megabytes of tables however small the page is.
 */
final class ZstdCompressor implements CompressionCodecFactory.BytesInputCompressor {
  private final ZstdCompressCtx context;
  private final PageBuffer page = new PageBuffer();

  ZstdCompressor(int level) {
    context = new ZstdCompressCtx().setLevel(level);
  }

  @Override
  public BytesInput compress(BytesInput bytes) throws IOException {
    bytes.writeAllTo(page);
    byte[] compressed = new byte[Math.toIntExact(Zstd.compressBound(page.size()))];
    int length =
        context.compressByteArray(compressed, 0, compressed.length, page.array(), 0, page.size());
    page.clear();
    return BytesInput.from(compressed, 0, length);
  }

  @Override
  public CompressionCodecName getCodecName() {
    return CompressionCodecName.ZSTD;
  }

  @Override
  public void release() {
    context.close();
  }
}
