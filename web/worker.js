// Decompresses payloads, with its own instance of the program. The first message is that program, compiled.

import { decompress, initSync } from './keyhole.js';

onmessage = ({ data: module }) => {
  initSync({ module });
  onmessage = ({ data: { frame, bytes } }) => {
    try {
      const payload = decompress(frame, bytes);
      postMessage({ payload }, [payload.buffer]);
    } catch (error) {
      postMessage({ failure: error.message });
    }
  };
  postMessage('ready');
};
