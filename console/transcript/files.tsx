import { Download } from 'lucide-react';
import { createContext, use, useEffect, useState } from 'react';
import { pathOf, withQuery } from '../../protocol/api/paths.ts';
import { formatBytes, type StoredFile } from '../../protocol/files.ts';
import { request, urlOf } from '../api/client.ts';
import { toast } from '../ui/toast.tsx';

/** On a shared page, the headers that carry its secret. No address can, so its files are fetched by script. */
export const ShareHeaders = createContext<Record<string, string> | undefined>(undefined);

const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

const fetchShared = async (id: string, headers: Record<string, string>) =>
  URL.createObjectURL(await (await request(pathOf`shared/files/${id}`, { headers })).blob());

export function download(url: string, name = '') {
  Object.assign(document.createElement('a'), { href: url, download: name }).click();
}

function FileView({ file: { id, name, mediaType, bytes } }: { file: StoredFile }) {
  const headers = use(ShareHeaders);
  const isPicture = PICTURE.test(mediaType);
  const [fetched, setFetched] = useState<string>();
  const url = headers ? fetched : urlOf(withQuery(pathOf`files/${id}`, { name }));
  useEffect(() => {
    // A picture that cannot be fetched stays a button, which says why when pressed.
    if (headers && isPicture) fetchShared(id, headers).then(setFetched, () => {});
  }, [id, headers, isPicture]);

  if (isPicture && url) {
    return (
      <a href={url} target="_blank" rel="noopener" className="rounded-lg">
        <img
          src={url}
          alt={name}
          loading="lazy"
          className="max-h-64 min-h-10 min-w-10 rounded-lg border object-contain"
        />
      </a>
    );
  }
  function save() {
    if (!headers) return url && download(url, name);
    fetchShared(id, headers).then(
      (blobUrl) => download(blobUrl, name),
      (error: Error) => toast(error.message, 'bad'),
    );
  }
  return (
    <button
      type="button"
      onClick={save}
      className="flex max-w-full items-center gap-2 rounded-lg border bg-raised px-3 py-2 text-sm hover:bg-sunken"
    >
      <Download className="size-4 shrink-0 text-accent" />
      <span className="truncate font-medium">{name}</span>
      <span className="shrink-0 text-faint">{formatBytes(bytes)}</span>
    </button>
  );
}

export function Files({ files }: { files: StoredFile[] }) {
  if (files.length === 0) return null;
  return (
    <div className="flex max-w-full flex-wrap items-start gap-2">
      {files.map((file) => (
        <FileView key={file.id} file={file} />
      ))}
    </div>
  );
}
